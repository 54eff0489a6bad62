package argocd

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// application holds the fields of an Application that shape what it applies.
type application struct {
	object *manifest.Object
	Spec   struct {
		Project     string           `json:"project"`
		Destination destination      `json:"destination"`
		Source      map[string]any   `json:"source"`
		Sources     []map[string]any `json:"sources"`
		Hydrator    struct {
			DrySource map[string]any `json:"drySource"`
		} `json:"sourceHydrator"`
		SyncPolicy struct {
			SyncOptions []string `json:"syncOptions"`
		} `json:"syncPolicy"`
	} `json:"spec"`
	sources []source
}

func (a *application) decode() error {
	if err := a.object.Decode(a); err != nil {
		return err
	}
	written := a.Spec.Sources
	switch {
	case a.Spec.Hydrator.DrySource != nil:
		written = []map[string]any{a.Spec.Hydrator.DrySource}
	case len(written) == 0 && a.Spec.Source != nil:
		written = []map[string]any{a.Spec.Source}
	}
	for i, content := range written {
		s := source{application: a, index: i}
		if err := s.decode(withoutEmptyTools(content)); err != nil {
			return err
		}
		a.sources = append(a.sources, s)
	}
	return nil
}

func (a *application) hasSeveralSources() bool {
	return len(a.Spec.Sources) > 0 && a.Spec.Hydrator.DrySource == nil
}

func (a *application) spec() manifest.Node { return a.object.Node().Nearest("spec") }

// likelyFolder is that of the first source that seems to be here. A folder that holds the
// declaration would make the app a root, so it counts only if the app applies that file.
func (a *application) likelyFolder(env *app.Env, root, anchor string) string {
	for _, s := range a.sources {
		folder := filepath.Join(root, s.Path)
		if s.Chart != "" || folder == root || !files.Within(root, folder) || !files.Exists(env.Files, folder) && !env.Excluded(folder) {
			continue
		}
		if !files.Within(folder, anchor) || s.mayApply(env.Files, folder, anchor) {
			return folder
		}
	}
	return ""
}

var validRef = lazyregexp.New(`^[a-zA-Z0-9_-]+$`)

// checkSources makes the controller's checks of a spec.
func (a *application) checkSources() error {
	// Such a fragment may be a patch. Its CRD says what it lacks.
	if len(a.sources) == 0 || a.Spec.Destination == (destination{}) || slices.ContainsFunc(a.sources, func(s source) bool { return s.RepoURL == "" }) {
		return unavailable("", "it lacks a destination or a source's repoURL")
	}
	for i, s := range a.sources {
		switch {
		case s.Path == "" && s.Chart == "" && (s.Ref == "" || !a.hasSeveralSources()):
			return refuse(s.field("path"), `for the top folder, write path: "."`, "the source has neither a path nor a chart")
		case s.Chart != "" && s.TargetRevision == "":
			return refuse(s.field("chart"), "", "a source with a chart needs a targetRevision")
		case s.Ref != "" && !validRef().MatchString(s.Ref):
			return refuse(s.field("ref"), "", "a ref may have only letters, digits, _ and -")
		case s.Ref != "" && slices.ContainsFunc(a.sources[:i], func(earlier source) bool { return earlier.Ref == s.Ref }):
			return refuse(s.field("ref"), "", "two sources have the ref %q", s.Ref)
		}
	}
	return nil
}

// render puts the objects of all sources together.
func (a *application) render(ctx context.Context, env *app.Env) (app.Result, error) {
	if err := a.checkSources(); err != nil {
		return app.Result{}, err
	}
	result := app.Result{Namespace: a.Spec.Destination.Namespace, Deployer: deployer{a, addsFinalizer(env.App.Parent)}}
	var documents []manifest.Document
	uncertainIn := map[*manifest.File]func(int) bool{}
	for _, s := range a.sources {
		if s.Path == "" && s.Chart == "" {
			continue // the other sources only refer to its files
		}
		part, err := resultOf(s.render(ctx, env))
		if err != nil {
			return app.Result{}, err
		}
		addProblems(&result, part)
		if part.Secrets != nil {
			result.Secrets = report.JoinSecrets(result.Secrets, part.Secrets)
		}
		if len(a.sources) == 1 {
			result.Path = part.Path
		}
		for _, document := range part.Split() {
			documents, uncertainIn[document.File] = append(documents, document), part.Uncertain
		}
	}
	documents = a.keepLast(documents, &result)
	for _, document := range documents {
		result.Documents = append(result.Documents, document.Text)
	}
	result.Origin = manifest.Copies(documents)
	result.Uncertain = func(i int) bool {
		uncertain := uncertainIn[documents[i].File]
		return uncertain != nil && uncertain(documents[i].Number())
	}
	return result, nil
}

// keepLast drops each document whose objects all come again later. Between sources
// that is how one overrides another. Within one it is a likely mistake.
func (a *application) keepLast(documents []manifest.Document, result *app.Result) (kept []manifest.Document) {
	type identity struct{ group, kind, namespace, name string }
	last := map[identity]*manifest.Object{}
	for _, document := range slices.Backward(documents) {
		objects, repeated := document.Objects(), 0
		for _, object := range objects {
			id := identity{object.GroupVersionKind().Group, object.Kind, cmp.Or(object.Namespace, a.Spec.Destination.Namespace), object.Name}
			winner := last[id]
			if object.Content == nil || object.Name == "" {
				continue
			} else if winner == nil {
				last[id] = object
				continue
			}
			if repeated++; winner.File == object.File {
				at := object.Node().Nearest("metadata", "name").WithRelated(winner.Node().Nearest("metadata", "name").Position(), "this one is applied")
				result.Findings = append(result.Findings, warning(at, fmt.Sprintf("%s %s is in the app twice, and Argo CD applies only the last", object.Kind, object.Name), ""))
			}
		}
		if repeated == 0 || repeated < len(objects) {
			kept = append(kept, document)
		}
	}
	slices.Reverse(kept)
	return kept
}

// someCommit stands in for the commit that will be synced.
const someCommit = "abcdef0123456789abcdef0123456789abcdef01"

// expand replaces the variables of Argo CD's build environment. Any other becomes empty.
func (s *source) expand(text string) string {
	revision := someCommit
	if s.Chart != "" || commit().MatchString(s.TargetRevision) {
		revision = s.TargetRevision
	}
	variables := map[string]string{
		"NAME": s.application.object.Name, "NAMESPACE": s.application.Spec.Destination.Namespace, "PROJECT_NAME": s.application.Spec.Project,
		"REVISION": revision, "REVISION_SHORT": revision[:min(7, len(revision))], "REVISION_SHORT_8": revision[:min(8, len(revision))],
		"SOURCE_REPO_URL": s.RepoURL, "SOURCE_PATH": s.Path, "SOURCE_TARGET_REVISION": s.TargetRevision,
	}
	return os.Expand(text, func(name string) string {
		if own, ok := strings.CutPrefix(name, "ARGOCD_APP_"); ok {
			return variables[own]
		} else if name == "$" {
			return name
		}
		return ""
	})
}
