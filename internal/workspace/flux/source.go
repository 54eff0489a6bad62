package flux

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/text/spelling"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/fetch/git"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

const (
	// SourceGroup is the API group of Flux's sources.
	SourceGroup = "source.toolkit.fluxcd.io"
	// bootstrapSource is the name that flux bootstrap gives to the repository that it is run for.
	bootstrapSource = "flux-system"
	gitRepository   = "GitRepository"
	ociRepository   = "OCIRepository"
	helmRepository  = "HelmRepository"
)

var externalArtifact = schema.GroupKind{Group: SourceGroup, Kind: "ExternalArtifact"}

// SourceKinds are those that most apps look up, so it pays to index them with the apps.
var SourceKinds = []string{gitRepository, ociRepository, helmRepository, "HelmChart", "Bucket", artifactGenerator.Kind}

// SourceRef names one of Flux's sources.
type SourceRef struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// In gives the reference a default namespace.
func (r SourceRef) In(namespace string) SourceRef {
	r.Namespace = cmp.Or(r.Namespace, namespace)
	return r
}

func (r SourceRef) String() string { return r.Kind + " " + r.Name }

func (r SourceRef) isBootstrap() bool { return r.Kind == gitRepository && r.Name == bootstrapSource }

// Lookup finds the source's object.
func (r SourceRef) Lookup(ctx context.Context, env *app.Env) app.Found {
	return env.Lookup(ctx, schema.GroupKind{Group: SourceGroup, Kind: r.Kind}, app.Match{Namespace: r.Namespace, Name: r.Name})
}

// source holds the fields of a GitRepository, OCIRepository or Bucket that decide what its artifact has.
type source struct {
	Spec struct {
		URL string `json:"url"`
		Ref struct {
			Branch string `json:"branch"`
			Digest string `json:"digest"`
			Tag    string `json:"tag"`
			SemVer string `json:"semver"`
			Name   string `json:"name"`
			Commit string `json:"commit"`
		} `json:"ref"`
		LayerSelector struct {
			MediaType string `json:"mediaType"`
		} `json:"layerSelector"`
		Ignore            string   `json:"ignore"`
		SparseCheckout    []string `json:"sparseCheckout"`
		RecurseSubmodules bool     `json:"recurseSubmodules"`
		Include           []struct {
			Repository SourceRef `json:"repository"`
		} `json:"include"`
	} `json:"spec"`
}

// Artifact is the files that a source hands to Flux's other controllers.
type Artifact struct {
	Files files.Source
	// Top is the artifact's top folder in Files.
	Top string
	// Certain is set if these are known to be the source's files, so that one that is missing is an error.
	Certain bool
	// Incomplete, when not empty, says what else the real artifact has.
	Incomplete string

	ref SourceRef
	// assumed is set if nothing but its paths suggests that the source is this repository.
	assumed bool
	// isFetchable is set if the real artifact could be downloaded in its place.
	isFetchable bool
}

// maxSourceDepth bounds ArtifactGenerators that copy from each other.
const maxSourceDepth = 5

// Resolve returns a source's artifact, of which path is wanted. Without one, the Result says why.
func Resolve(ctx context.Context, env *app.Env, ref SourceRef, path string) (*Artifact, app.Result, error) {
	return resolve(ctx, env, ref, path, maxSourceDepth)
}

// inside keeps a path within an artifact's top folder, as Flux does.
func inside(top, path string) string {
	return filepath.Join(top, filepath.Join(string(filepath.Separator), path))
}

// noteIncluded marks the artifact of a source that has more files than one repository's.
func (a *Artifact) noteIncluded(s source) {
	if len(s.Spec.Include) > 0 || s.Spec.RecurseSubmodules {
		a.Certain, a.Incomplete = false, fmt.Sprintf("its source %s includes other repositories", a.ref)
	}
}

func resolve(ctx context.Context, env *app.Env, ref SourceRef, path string, depth int) (*Artifact, app.Result, error) {
	if ref.Kind == externalArtifact.Kind {
		return generated(ctx, env, ref, depth)
	}
	if ref.Kind == "HelmChart" {
		return nil, app.Unavailable(fmt.Sprintf("its source %s is a packaged chart", ref)), nil
	}
	var s source
	found := ref.Lookup(ctx, env)
	if found.Object != nil && found.Decode(&s) != nil {
		s = source{} // it is reported when it is judged
	}
	root := env.Root(env.App.Anchor)
	ours := env.URLs(ctx, root)
	isOurs := slices.ContainsFunc(ours, func(url string) bool { return git.SameRepository(url, s.Spec.URL) })
	isOther := !isOurs && len(ours) > 0 && s.Spec.URL != "" && !git.HasVariable(s.Spec.URL)
	a := &Artifact{Top: root, ref: ref, assumed: !isOurs && !ref.isBootstrap()}
	// A fork has other remotes than the repository that Flux was bootstrapped from.
	isRemote := isOther && ref.Kind == gitRepository && !ref.isBootstrap()
	if isRemote && env.Fetcher == nil {
		return nil, app.Result{Missing: []string{fmt.Sprintf("its source %s is another repository", ref)}, Hint: "add --fetch"}, nil
	}
	a.isFetchable = a.assumed && s.Spec.URL != "" && (ref.Kind == gitRepository || ref.Kind == ociRepository)
	isAbsent := path != "" && inside(root, path) != root && !files.Exists(env.Files, inside(root, path))
	if env.Fetcher != nil && a.isFetchable && (isRemote || isAbsent || depth == maxSourceDepth && inside(root, path) == root) {
		return s.fetch(ctx, env, ref, revisionIn(found.Object))
	}
	c := checkout{
		root: root, ignore: s.Spec.Ignore, sparse: strings.Join(s.Spec.SparseCheckout, "\n"),
		withoutSubmodules: found.Object != nil && ref.Kind == gitRepository && !s.Spec.RecurseSubmodules,
	}
	a.Files = app.Once(env, c, func() files.Source { return c.archive(env.Files) })
	pinned := ref.Kind == gitRepository && (s.Spec.Ref.Tag+s.Spec.Ref.SemVer+s.Spec.Ref.Commit != "" || strings.HasPrefix(s.Spec.Ref.Name, "refs/tags/"))
	a.Certain = !pinned && (isOurs || ref.isBootstrap() && !isOther)
	for i, folder := range s.Spec.SparseCheckout {
		if a.Certain && !git.HasVariable(folder) && !files.Exists(env.Files, inside(root, folder)) {
			return nil, app.Failure(found.Node().Get("spec", "sparseCheckout").Item(i), fmt.Sprintf("the folder %s is not in this repository", folder), ""), nil
		}
	}
	a.noteIncluded(s)
	return a, app.Result{}, nil
}

// Require reports whether the artifact has a file or folder. If not, the Result says
// why, with an error at the field that names it if the source is known.
func (a *Artifact) Require(env *app.Env, path string, field manifest.Node) (_ app.Result, ok bool) {
	relative, _ := filepath.Rel(a.Top, path) // both are absolute
	written := "./" + filepath.ToSlash(relative)
	switch exists := files.Exists(a.Files, path); {
	// Every repository has a top folder, so that shows nothing.
	case path == a.Top && a.assumed:
		return a.unknownRepository(), false
	case exists:
		return app.Result{}, true
	case !a.Certain || git.HasVariable(written) || inSubmodule(env, a.Top, path):
		result := app.Unavailable(fmt.Sprintf("its path %s is not in this repository", written))
		if a.isFetchable && env.Fetcher == nil {
			result.Hint = "add --fetch"
		}
		return result, false
	case files.Exists(env.Files, path):
		return app.Failure(field, fmt.Sprintf("path %s is not in the artifact of %s", written, a.ref), "Flux leaves out ignored files, symbolic links and submodules"), false
	}
	var siblings []string
	entries, _ := a.Files.ReadDir(filepath.Dir(path))
	for _, entry := range entries {
		siblings = append(siblings, entry.Name())
	}
	return app.Failure(field, fmt.Sprintf("path %s is not in %s", written, a.ref), spelling.Hint(filepath.Base(path), siblings)), false
}

func (a *Artifact) unknownRepository() app.Result {
	result := app.Unavailable(fmt.Sprintf("crdkit cannot tell whether its source %s is this repository", a.ref))
	result.Hint = "if it is, give its URL with --repository"
	if a.isFetchable {
		result.Hint += "; if not, add --fetch"
	}
	return result
}

// inSubmodule reports whether a path lies beneath an empty folder, which is how git leaves a submodule that is not checked out.
func inSubmodule(env *app.Env, root, path string) bool {
	for ; path != root && !files.Exists(env.Files, path); path = filepath.Dir(path) {
	}
	entries, err := env.Files.ReadDir(path)
	return err == nil && len(entries) == 0
}
