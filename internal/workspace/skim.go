package workspace

import (
	"context"
	"crypto/sha256"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/system/parallel"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Skimmed is CRDs that only define kinds. Most are never used, so they are parsed on request.
type Skimmed struct {
	CRDs    []SkimmedCRD
	Reviews []report.Review
}

// SkimmedCRD is a CustomResourceDefinition that has been found.
type SkimmedCRD struct {
	Defines schema.GroupKind
	// Origin is its file and line.
	Origin string
	// Content parses it afresh.
	Content func() (map[string]any, error)
	// Digest is that of its text. It is set for a file that was kept in memory.
	Digest [sha256.Size]byte
}

// SkimCRDs finds the CRDs of paths, each of which must have one. Other objects may lie among
// them, as in an operator's install bundle. With keep, the files are held in memory as they are now.
func SkimCRDs(ctx context.Context, paths []string, options Options, keep bool) (all Skimmed, err error) {
	options.Exclude, options.Index, options.Gather, options.ValuesFiles, options.Depth = nil, nil, nil, nil, max(options.Depth, OwnApps)
	options.Postpone = nil
	type input struct {
		*manifest.File
		path string
	}
	var inputs []input
	for _, path := range paths {
		w, err := Open(ctx, []string{path}, options)
		if err == nil {
			err = w.RequireCRDApps()
		}
		if err != nil {
			return Skimmed{}, err
		}
		for _, file := range w.Files {
			inputs = append(inputs, input{file, path})
		}
		all.Reviews = append(all.Reviews, w.Reviews()...)
	}
	found, next := map[string]int{}, 0
	err = parallel.Ordered(ctx, parallel.Each(inputs), func(_ context.Context, in input) (Skimmed, error) {
		return skim(in.File, keep)
	}, func(one Skimmed) error {
		all.CRDs, all.Reviews = append(all.CRDs, one.CRDs...), append(all.Reviews, one.Reviews...)
		found[inputs[next].path] += len(one.CRDs) + len(one.Reviews)
		next++
		return nil
	})
	for _, path := range paths {
		if err == nil && found[path] == 0 {
			err = fmt.Errorf("%s holds %w", path, ErrNoCRD)
		}
	}
	return all, err
}

func skim(file *manifest.File, keep bool) (found Skimmed, err error) {
	var digest [sha256.Size]byte
	if keep {
		digest = sha256.Sum256(file.Buffer())
	}
	if crds, ok := file.SkimCRDs(); ok {
		for _, crd := range crds {
			found.CRDs = append(found.CRDs, SkimmedCRD{crd.Defines, fmt.Sprintf("%s:%d", file.Path, crd.Line), crd.Parse, digest})
		}
		return found, nil
	}
	review := func(object *manifest.Object, why string) {
		found.Reviews = append(found.Reviews, report.Review{Message: fmt.Sprintf("%s defines nothing, since %s", object.Position(), why)})
	}
	for document, err := range manifest.Documents([]*manifest.File{file}, manifest.CRDKind.Kind) {
		if err != nil {
			return found, err
		}
		for _, object := range document.Objects() {
			switch {
			case !object.MayBeCRD():
			case object.Unreadable:
				review(object, object.Skip)
			case object.Content == nil:
				return found, object.Err()
			case object.GroupVersionKind() != manifest.CRDKind:
				review(object, "it is not an "+manifest.CRDAPIVersion+" CRD")
			case object.IsCRDPatch():
				review(object, "it is a patch that no kustomization uses")
			default:
				content := func() (map[string]any, error) { return runtime.DeepCopyJSON(object.Content), nil }
				found.CRDs = append(found.CRDs, SkimmedCRD{object.Defines(), fmt.Sprintf("%s:%d", file.Path, object.Line), content, object.Digest()})
			}
		}
	}
	return found, nil
}
