package helm

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	"pgregory.net/rapid"
)

func TestSortingAgreesWithHelm(t *testing.T) {
	documents := []string{
		"kind: Service\n", "kind: CustomResourceDefinition\n", "kind: Kiln\n", "kind: Anvil\n", "# nothing\n", "", "kind: [\n",
		"kind: Job\nmetadata: {annotations: {helm.sh/hook: test}}\n", "kind: Job\nmetadata: {annotations: {helm.sh/hook: never}}\n",
		"kind: Secret\n# " + strings.Repeat("x", largeOutput) + "\n",
	}
	l := new(loaded)
	rapid.Check(t, func(t *rapid.T) {
		texts := map[string]string{}
		for _, template := range []string{"a.yaml", "b.yaml", "_c.tpl"} {
			for i, document := range rapid.SliceOfN(rapid.SampledFrom(documents), 0, 3).Draw(t, template) {
				texts[template] += fmt.Sprintf("---\n# %d\n%s", i, document)
			}
			if rapid.Bool().Draw(t, "large") {
				texts[template] += "---\n" + documents[len(documents)-1]
			}
		}
		hooks, manifests, err := l.sortManifests(texts)
		wantHooks, want, wantErr := releaseutil.SortManifests(texts, nil, releaseutil.InstallOrder)
		if fmt.Sprint(err) != fmt.Sprint(wantErr) || err == nil && !reflect.DeepEqual([]any{hooks, manifests}, []any{wantHooks, want}) {
			t.Fatalf("got %d hooks, %d manifests and %v, which are not Helm's %d, %d and %v", len(hooks), len(manifests), err, len(wantHooks), len(want), wantErr)
		}
	})
}
