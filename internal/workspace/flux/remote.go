package flux

import (
	"cmp"
	"context"
	"strings"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// remote picks a revision in source-controller's order.
func (s source) remote(kind remote.Kind) remote.Source {
	ref := s.Spec.Ref
	wanted := remote.Source{Kind: kind, URL: s.Spec.URL, Ref: cmp.Or(ref.Commit, ref.Name, ref.Digest)}
	if kind == remote.OCI {
		wanted.MediaType = s.Spec.LayerSelector.MediaType
	}
	switch {
	case wanted.Ref != "":
	case kind == remote.Git && ref.Tag != "":
		wanted.Ref = "refs/tags/" + ref.Tag
	case ref.SemVer != "":
		wanted.Version = ref.SemVer
	case kind == remote.Git:
		wanted.Ref = "refs/heads/" + cmp.Or(ref.Branch, "master")
	default:
		wanted.Ref = cmp.Or(ref.Tag, "latest")
	}
	return wanted
}

// revisionIn returns where a source's object picks its revision.
func revisionIn(object *manifest.Object) manifest.Node {
	ref := object.Node().Nearest("spec", "ref")
	if fields := ref.Fields(); ref.Key() == "ref" && len(fields) == 1 {
		return fields[0]
	}
	return ref
}

// fetch returns the artifact of a GitRepository or OCIRepository that is not this repository.
func (s source) fetch(ctx context.Context, env *app.Env, ref SourceRef, written manifest.Node) (*Artifact, app.Result, error) {
	kind := remote.Git
	if ref.Kind == ociRepository {
		kind = remote.OCI
	}
	top, result, err := env.Fetch(ctx, s.remote(kind), written)
	if top == "" {
		return nil, result, err
	}
	c := checkout{root: top, ignore: s.Spec.Ignore, sparse: strings.Join(s.Spec.SparseCheckout, "\n")}
	a := &Artifact{Top: top, Certain: true, ref: ref, Files: app.Once(env, c, func() files.Source { return c.archive(env.Files) })}
	a.noteIncluded(s)
	return a, app.Result{}, nil
}
