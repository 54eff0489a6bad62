package kustomize

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// PostRenderer is the patches and images that Flux applies to a chart's output.
type PostRenderer struct {
	Patches []json.RawMessage `json:"patches,omitempty"`
	Images  []json.RawMessage `json:"images,omitempty"`
}

// Apply returns input with other documents. written is where the PostRenderer is, and
// the objects that bypass picks are passed on as they are.
func (p PostRenderer) Apply(ctx context.Context, env *app.Env, input app.Result, written manifest.Node, bypass func(*manifest.Object) bool) (app.Result, error) {
	folder := filepath.Join(files.Top(), "post-render")
	path, s := filepath.Join(folder, "helm-output.yaml"), newStandInSet()
	var bypassed []*manifest.Object
	text := s.addRendered(path, input, func(object *manifest.Object) []byte {
		if bypass(object) {
			bypassed = append(bypassed, object)
			return nil
		}
		return object.Document().Text
	})
	s.standIns[path] = standIn{Path: path, Text: text}
	top, err := json.Marshal(struct {
		PostRenderer
		Resources []string `json:"resources"`
	}{p, []string{filepath.Base(path)}})
	if err != nil {
		return app.Result{}, err
	}
	empty := files.NewTree(nil)
	empty.AddFolder(folder)
	built, err := build(ctx, env, Request{Files: empty, Folder: folder, Top: top, TopPath: filepath.Join(folder, FileNames[0]), Settings: written, AsFlux: true}, s)
	if err != nil {
		return app.Result{}, err
	}
	result, count := input, len(built.Documents)
	result.Documents, result.Origin = built.Documents, withBypassed{built.Origin, count, bypassed}
	for _, object := range bypassed {
		result.Documents = append(result.Documents, object.Document().Text)
	}
	result.Findings, result.Missing = slices.Concat(input.Findings, built.Findings), slices.Concat(input.Missing, built.Missing)
	result.Patches = slices.Concat(input.Patches, built.Patches)
	wasUncertain := false
	for i := range input.Documents {
		wasUncertain = wasUncertain || input.Uncertain != nil && input.Uncertain(i)
	}
	result.Uncertain = func(i int) bool { return wasUncertain || i < count && built.Uncertain(i) }
	return result, nil
}

// withBypassed is the origin of a build's documents, and of others after them.
type withBypassed struct {
	built    manifest.Origin
	count    int
	bypassed []*manifest.Object
}

// Trace implements manifest.Origin.
func (o withBypassed) Trace(field manifest.Node, message string) manifest.Node {
	if field.Document() < o.count {
		return o.built.Trace(field, message)
	}
	return layer{node: o.bypassed[field.Document()-o.count].Node().Path()[0]}.follow(field.Path()[1:]).at
}
