package upstream

import (
	"testing"

	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/provider"
)

func TestFluxSubstitutionMessages(t *testing.T) {
	settings := unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"postBuild": map[string]any{"substitute": map[string]any{"PAIR": "a: b"}}}}}
	for value, want := range map[string]struct{ unset, cause string }{
		"${ZONE}": {"ZONE", `variable not set (strict mode): "ZONE"`},
		"${a.b}":  {"", "missing closing brace"},
		"${PAIR}": {"", "mapping values are not allowed in this context"},
	} {
		object, err := provider.NewDefaultDepProvider().GetResourceFactory().FromBytes([]byte("kind: Any\nmetadata: {name: any}\nkey: " + value))
		if err != nil {
			t.Fatal(err)
		}
		_, err = fluxkustomize.SubstituteVariables(t.Context(), nil, settings, object, fluxkustomize.SubstituteWithDryRun(true), fluxkustomize.SubstituteWithStrict(true))
		if err == nil || FluxUnsetVariable(err.Error()) != want.unset || FluxSubstitutionCause(err.Error()) != want.cause {
			t.Errorf("%s: got %v", value, err)
		}
	}
}
