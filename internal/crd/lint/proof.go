package lint

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime"
	runtimeschema "k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/crdkit/crdkit/internal/verdict/dryrun"
)

const (
	// maxDifferencesTried bounds the search for one proof.
	maxDifferencesTried = 50
	// maxProofBytes keeps an object short enough to show in a message.
	maxProofBytes = 1000
)

// prover shows that a difference matters, by validating generated objects on a server that has only this CRD.
type prover struct {
	group, kind string
	server      func() (*dryrun.Server, error)
}

func newProver(s *subject) prover {
	p := prover{group: s.crd.Spec.Group, kind: s.crd.Spec.Names.Kind}
	p.server = sync.OnceValues(func() (*dryrun.Server, error) {
		server, err := dryrun.New(s.release)
		if err != nil {
			return nil, err
		}
		// The storage version must answer even if it is not served, and a create
		// must not drop the status that a subresource would validate.
		crd := s.crd.DeepCopy()
		for i := range crd.Spec.Versions {
			crd.Spec.Versions[i].Served, crd.Spec.Versions[i].Subresources = true, nil
		}
		server.Define(server.Prepare(dryrun.CRD{
			Kind: runtimeschema.GroupKind{Group: p.group, Kind: p.kind}, Origin: s.source.File.Path, Trusted: true,
			Content: func() (map[string]any, error) { return runtime.DefaultUnstructuredConverter.ToUnstructured(crd) },
		}))
		return server, nil
	})
	return p
}

// findExample looks for an object that the served version accepts and the storage version
// refuses or prunes, because of one of the differences. The evidence is empty if it finds none.
func (p prover) findExample(ctx context.Context, served, storage version, differences []difference) (index int, evidence string, err error) {
	for i, d := range differences[:min(len(differences), maxDifferencesTried)] {
		for _, value := range d.candidateValues() {
			if evidence, err := p.try(ctx, served, storage, d, value); evidence != "" || err != nil {
				return i, evidence, err
			}
		}
	}
	return 0, "", nil
}

func (p prover) try(ctx context.Context, served, storage version, d difference, value any) (string, error) {
	whole, path := objectWithValue(d.served, value)
	object, ok := whole.(map[string]any)
	if !ok {
		return "", nil
	}
	object["apiVersion"], object["kind"], object["metadata"] = p.group+"/"+served.Name, p.kind, map[string]any{"name": "example"}
	text, err := json.Marshal(object)
	if err != nil || len(text) > maxProofBytes {
		return "", err
	}
	if causes, err := p.judge(ctx, text, served); err != nil || len(causes) > 0 {
		return "", err
	}
	causes, err := p.judge(ctx, text, storage)
	if err != nil {
		return "", err
	}
	slices.SortFunc(causes, func(a, b dryrun.Cause) int { return strings.Compare(a.Field+a.Message, b.Field+b.Message) })
	for _, cause := range causes {
		isPruned := cause.Rule == dryrun.UnknownField
		switch {
		case path != "" && !dryrun.Within(cause.Field, path), strings.Contains(cause.Message, "rules were not checked"):
		case isPruned && (d.kind == pruned || d.kind == open):
			return fmt.Sprintf("%s is accepted, and loses %s", text, cause.Field), nil
		case !isPruned:
			return fmt.Sprintf("%s is accepted, and %s says: %s", text, storage.Name, cause.Message), nil
		}
	}
	return "", nil
}

func (p prover) judge(ctx context.Context, text []byte, v version) ([]dryrun.Cause, error) {
	server, err := p.server()
	if err != nil {
		return nil, err
	}
	resource, err := server.Resource(ctx, p.group+"/"+v.Name, p.kind)
	if err != nil {
		return nil, err
	}
	var content map[string]any
	if err := json.Unmarshal(text, &content); err != nil {
		return nil, err
	}
	content["apiVersion"] = p.group + "/" + v.Name
	answer, err := resource.Judge(ctx, dryrun.Request{Content: content})
	return append(answer.Causes, answer.FollowOn...), err
}
