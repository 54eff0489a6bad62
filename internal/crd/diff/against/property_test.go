package against_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"

	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/crd/diff"
	"github.com/crdkit/crdkit/internal/release"
	"github.com/crdkit/crdkit/internal/report"
	. "github.com/crdkit/crdkit/internal/testkit"
	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// installed is a schema for spec that the server has taken.
type installed struct {
	spec     object
	crds     []crdfile.CRD
	resource *dryrun.Resource
}

type experiment struct {
	pools
	server       *dryrun.Server
	safeChanges  map[string]int
	validObjects int
}

func TestSafeChangesKeepValidObjectsValid(t *testing.T) {
	e := experiment{pools: newPools(t), server: Must(dryrun.New(release.Settings{}))(t), safeChanges: map[string]int{}}
	rapid.Check(t, func(t *rapid.T) {
		old := e.install(t, object{"type": "object", "properties": object{"a": object{"type": "integer"}, "b": pick(t, e.fieldSchemas)}})
		for range 15 {
			if current := e.install(t, e.edited(t, old.spec)); current != nil {
				// A tightening, undone, is a loosening.
				e.checkSafeChange(t, old, current)
				e.checkSafeChange(t, current, old)
				if pick(t, []bool{true, false}) {
					old = current
				}
			}
		}
	})
	t.Logf("%d valid objects under these safe changes: %v", e.validObjects, e.safeChanges)
	if e.validObjects < 5000 {
		t.Errorf("only %d valid objects were tried", e.validObjects)
	}
	for _, rule := range []string{
		"field-added", "required-removed", "type-widened", "enum-widened", "bound-loosened", "pattern-loosened", "format-loosened",
		"nullable-added", "pruning-disabled", "junctor-loosened", "cel-rule-removed", "cel-rule-for-new-field",
	} {
		if e.safeChanges[rule] < 3 {
			t.Errorf("%s was tried only %d times", rule, e.safeChanges[rule])
		}
	}
}

// install gives nil for a schema that the server refuses.
func (e *experiment) install(t T, spec object) *installed {
	ctx := context.Background()
	text := fmt.Sprintf(`{"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "kilns.example.com"},
		"spec": {"group": "example.com", "scope": "Cluster", "names": {"plural": "kilns", "kind": "Kiln"}, "versions": [
		{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": %s}}}}]}}`, asJSON(t, spec))
	definitions := Must(e.server.Resource(ctx, manifest.CRDAPIVersion, manifest.CRDKind.Kind))(t)
	if len(Must(definitions.Judge(ctx, dryrun.Request{Content: parse[object](t, text)}))(t).Causes) > 0 {
		return nil
	}
	content := parse[object](t, text)
	crd := dryrun.CRD{Trusted: true, Content: func() (object, error) { return runtime.DeepCopyJSON(content), nil }}
	crd.Kind.Group, crd.Kind.Kind = "example.com", "Kiln"
	e.server.Define(e.server.Prepare(crd))
	return &installed{spec, read(t, text), Must(e.server.Resource(ctx, "example.com/v1", "Kiln"))(t)}
}

func (i *installed) refusals(t T, spec any) []dryrun.Cause {
	content := object{"apiVersion": "example.com/v1", "kind": "Kiln", "metadata": object{"name": "a"}, "spec": runtime.DeepCopyJSONValue(spec)}
	return Must(i.resource.Judge(context.Background(), dryrun.Request{Content: content}))(t).Causes
}

func (e *experiment) checkSafeChange(t *rapid.T, old, current *installed) {
	findings := findingsOf(diff.Compare(old.crds, current.crds))
	if asJSON(t, old.spec) == asJSON(t, current.spec) || slices.ContainsFunc(findings, func(f report.Finding) bool { return f.Severity != report.Info }) {
		return
	}
	random, valid := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "objects"), 0)), 0
	for range 30 {
		spec := e.valueFor(random, old.spec)
		if len(old.refusals(t, spec)) > 0 {
			continue
		}
		valid++
		if causes := current.refusals(t, spec); len(causes) > 0 {
			t.Fatalf("called safe: %+v\nold: %s\nnew: %s\nspec: %s\nrefused: %v", findings, asJSON(t, old.spec), asJSON(t, current.spec), asJSON(t, spec), causes)
		}
	}
	e.validObjects += valid
	for _, finding := range findings {
		e.safeChanges[finding.Rule] += min(valid, 1)
	}
}
