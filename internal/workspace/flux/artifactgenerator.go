package flux

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
)

// This file follows the builder of source-watcher, which is an internal package there.

var artifactGenerator = schema.GroupKind{Group: "source.extensions.fluxcd.io", Kind: "ArtifactGenerator"}

type generator struct {
	Spec struct {
		Sources   []aliasedSource `json:"sources"`
		Artifacts []struct {
			Name string          `json:"name"`
			Copy []copyOperation `json:"copy"`
		} `json:"artifacts"`
	} `json:"spec"`
}

type aliasedSource struct {
	SourceRef
	Alias string `json:"alias"`
}

type copyOperation struct {
	From     string   `json:"from"`
	To       string   `json:"to"`
	Exclude  []string `json:"exclude"`
	Strategy string   `json:"strategy"`
}

// generated returns the ExternalArtifact that an ArtifactGenerator makes.
func generated(ctx context.Context, env *app.Env, ref SourceRef, depth int) (*Artifact, app.Result, error) {
	found := env.Lookup(ctx, artifactGenerator, app.Match{Namespace: ref.Namespace, Name: ref.Name, ListedIn: "artifacts"})
	var g generator
	if found.Object == nil || found.Decode(&g) != nil || depth == 0 {
		return nil, app.Unavailable(fmt.Sprintf("no ArtifactGenerator here makes its source %s", ref)), nil
	}
	top := filepath.Join(files.Top(), "artifacts", ref.Name)
	artifact := &Artifact{Top: top, Certain: true, ref: ref}
	// Each file of the artifact is a link into one of the sources, by its path from the top.
	copied := map[string]link{}
	for i, output := range g.Spec.Artifacts {
		for j, operation := range output.Copy {
			if output.Name != ref.Name {
				break
			}
			field := found.Node().Get("spec", "artifacts").Item(i).Get("copy").Item(j).Nearest("from")
			alias, pattern, _ := strings.Cut(strings.TrimPrefix(operation.From, "@"), "/")
			at := slices.IndexFunc(g.Spec.Sources, func(s aliasedSource) bool { return s.Alias == alias })
			if at < 0 {
				return nil, app.Failure(field, fmt.Sprintf("source alias '%s' not found", alias), ""), nil
			}
			from, result, err := resolve(ctx, env, g.Spec.Sources[at].In(found.Namespace), depth-1)
			if from == nil || err != nil {
				return nil, result, err
			}
			artifact.Certain = artifact.Certain && from.Certain
			switch problem, supported := operation.apply(from, pattern, copied); {
			case !supported:
				return nil, app.Unavailable(fmt.Sprintf("its source %s is made with the strategy %s, which crdkit does not follow", ref, operation.Strategy)), nil
			case problem != "" && from.Certain:
				return nil, app.Failure(field, problem, ""), nil
			case problem != "":
				return nil, app.Unavailable(fmt.Sprintf("its source %s copies %s, which is not in this repository", ref, operation.From)), nil
			}
		}
	}
	staged := files.NewTree(env.Files)
	for name, from := range copied {
		staged.Link(filepath.Join(top, filepath.FromSlash(name)), files.Original(from.source, from.name))
	}
	artifact.Files = Archive(staged, top, "", nil)
	return artifact, app.Result{}, nil
}

type link struct {
	source files.Source
	name   string
}

// apply copies what matches a pattern. problem is the controller's error, if it has one.
func (op copyOperation) apply(from *Artifact, pattern string, copied map[string]link) (problem string, supported bool) {
	to, supported := strings.TrimPrefix(op.To, "@artifact/"), op.Strategy != "Extract"
	inSource := func(name string) string { return filepath.Join(from.Top, filepath.Join("/", name)) }
	put := func(name, target, base string) {
		if !files.IsFolder(from.Files, inSource(name)) {
			_, taken := copied[target]
			supported = supported && (!taken || op.Strategy != "Merge")
			copied[target] = link{from.Files, inSource(name)}
		}
		files.Walk(from.Files, inSource(name), func(file string, entry fs.DirEntry) bool {
			below := filepath.ToSlash(strings.TrimPrefix(file, inSource(name)))
			kept := !op.excludes(path.Join(name, below), base)
			if kept && !entry.IsDir() {
				copied[path.Join(target, below)] = link{from.Files, file}
			}
			return kept
		})
	}
	if !strings.ContainsAny(pattern, "*?[]") {
		pattern = path.Clean(pattern)
		switch isFolder := files.IsFolder(from.Files, inSource(pattern)); {
		case !files.Exists(from.Files, inSource(pattern)):
			return fmt.Sprintf("source '%s' does not exist", pattern), supported
		case isFolder:
			put(pattern, path.Join(to, path.Base(pattern)), pattern)
		case op.excludes(pattern, "."):
		case strings.HasSuffix(op.To, "/") || hasFolder(copied, path.Clean(to)):
			put(pattern, path.Join(to, path.Base(pattern)), ".")
		default:
			put(pattern, path.Clean(to), ".")
		}
		return "", supported
	}
	base, _ := doublestar.SplitPattern(pattern)
	problem = fmt.Sprintf("no files match pattern '%s'", pattern)
	// As in the controller, the pattern is io/fs's: ** matches one level, and a folder is then copied whole.
	files.Walk(from.Files, from.Top, func(file string, _ fs.DirEntry) bool {
		name := filepath.ToSlash(strings.TrimPrefix(file, from.Top))[1:]
		if matches, _ := path.Match(pattern, name); matches && !op.excludes(name, base) {
			target := name
			if prefix, ok := strings.CutSuffix(pattern, "/**"); ok {
				target = strings.TrimPrefix(name, prefix+"/")
			}
			put(name, path.Join(to, target), base)
			problem = ""
		}
		return strings.Count(name, "/") < strings.Count(pattern, "/")
	})
	return problem, supported
}

func hasFolder(copied map[string]link, folder string) bool {
	for name := range copied {
		if strings.HasPrefix(name, folder+"/") {
			return true
		}
	}
	return false
}

// excludes tries a file's path from the source's top and from the pattern's base, and its bare name.
func (op copyOperation) excludes(name, base string) bool {
	return slices.ContainsFunc(op.Exclude, func(pattern string) bool {
		return doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern, strings.TrimPrefix(name, base+"/")) ||
			!strings.Contains(pattern, "/") && doublestar.MatchUnvalidated(pattern, path.Base(name))
	})
}
