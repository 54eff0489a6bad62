package flux

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

var artifactGenerator = schema.GroupKind{Group: "source.extensions.fluxcd.io", Kind: "ArtifactGenerator"}

type generator struct {
	Spec struct {
		PathPattern string          `json:"pathPattern"`
		Sources     []aliasedSource `json:"sources"`
		Artifacts   []output        `json:"artifacts"`
	} `json:"spec"`
}

type aliasedSource struct {
	SourceRef
	Alias string `json:"alias"`
}

type output struct {
	Name string          `json:"name"`
	Copy []copyOperation `json:"copy"`
}

// generated returns the ExternalArtifact that an ArtifactGenerator makes.
func generated(ctx context.Context, env *app.Env, ref SourceRef, depth int) (*Artifact, app.Result, error) {
	unavailable := func(why string, args ...any) (*Artifact, app.Result, error) {
		return nil, app.Unavailable(fmt.Sprintf("its source %s ", ref) + fmt.Sprintf(why, args...)), nil
	}
	found := env.Lookup(ctx, artifactGenerator, app.Match{Namespace: ref.Namespace, Name: ref.Name, ListedIn: "artifacts"})
	var g generator
	if found.Object != nil && found.Decode(&g) != nil {
		return unavailable("is made by a malformed ArtifactGenerator")
	}
	if depth == 0 {
		return unavailable("is made by a chain of more than %d ArtifactGenerators", maxSourceDepth)
	}
	sources := map[string]*Artifact{}
	// sourceOf resolves the alias in "@alias/pattern".
	sourceOf := func(reference string, field manifest.Node) (from *Artifact, pattern string, result app.Result, err error) {
		alias, pattern, _ := strings.Cut(strings.TrimPrefix(reference, "@"), "/")
		at := slices.IndexFunc(g.Spec.Sources, func(s aliasedSource) bool { return s.Alias == alias })
		if at < 0 {
			return nil, "", app.Failure(field, fmt.Sprintf("no source has the alias %q", alias), ""), nil
		}
		if sources[alias] == nil {
			sources[alias], result, err = resolve(ctx, env, g.Spec.Sources[at].In(found.Namespace), "", depth-1)
		}
		return sources[alias], pattern, result, err
	}
	outputs := g.Spec.Artifacts
	if g.Spec.PathPattern != "" {
		from, pattern, result, err := sourceOf(g.Spec.PathPattern, found.Node().Nearest("spec", "pathPattern"))
		if from == nil || err != nil {
			return nil, result, err
		}
		outputs = expand(outputs, from, pattern)
	}
	index := slices.IndexFunc(outputs, func(o output) bool { return o.Name == ref.Name })
	if index < 0 {
		return unavailable("is made by no ArtifactGenerator here")
	}
	stage := staging{Tree: files.NewTree(env.Files), top: filepath.Join(files.Top(), "artifacts", filepath.Join("/", ref.Name))}
	stage.AddFolder(stage.top)
	artifact := &Artifact{Top: stage.top, Certain: true, ref: ref}
	for i, operation := range outputs[index].Copy {
		field := found.Node().Get("spec", "artifacts").Item(index % len(g.Spec.Artifacts)).Get("copy").Item(i).Nearest("from")
		from, pattern, result, err := sourceOf(operation.From, field)
		if from == nil || err != nil {
			return nil, result, err
		}
		if from.assumed && fixedPart(pattern) == "." {
			return nil, from.unknownRepository(), nil
		}
		artifact.Certain = artifact.Certain && from.Certain
		if from.Incomplete != "" {
			artifact.Incomplete = from.Incomplete
		}
		switch err := stage.copy(operation, from, pattern); {
		case errors.Is(err, errors.ErrUnsupported):
			return unavailable("is made with the strategy %s, which crdkit does not support", operation.Strategy)
		case errors.Is(err, errNothingToCopy) && !from.Certain:
			return unavailable("copies %s, which is not in this repository", operation.From)
		case err != nil:
			return nil, app.Failure(field, err.Error(), ""), nil
		}
	}
	var members []member
	files.Walk(stage, stage.top, func(name string, entry fs.DirEntry) bool {
		members = append(members, member{name, entry.IsDir()})
		return true
	})
	artifact.Files = pack(stage.Tree, stage.top, members, nil)
	return artifact, app.Result{}, nil
}
