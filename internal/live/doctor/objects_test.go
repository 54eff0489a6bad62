package doctor

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/crd/diff/against"
	"github.com/crdkit/crdkit/internal/live/livetest"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

func TestEvidenceHidesAnEmbeddedSecret(t *testing.T) {
	text := strings.Replace(livetest.CRD, "note: {type: string}",
		"login: {type: object, x-kubernetes-embedded-resource: true, properties: {stringData: {type: object, additionalProperties: {type: string, pattern: '^a'}}}}", 1)
	crds := Must(crdfile.ReadFiles(t.Context(), []*manifest.File{manifest.FromBytes("crd.yaml", []byte(text))}))(t)
	login := map[string]any{"apiVersion": "v1", "kind": "Secret", "stringData": map[string]any{"password": "swordfish"}}
	object := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "example.com/v1", "kind": "Kiln", "metadata": map[string]any{"namespace": "default", "name": "big"}, "spec": map[string]any{"login": login},
	}}
	var e examiner
	e.checkSchema(t.Context(), Must(against.NewSchemas(crds, ""))(t), object)
	if got := fmt.Sprint(e.Errors); !strings.Contains(got, "stringData.password") || strings.Contains(got, "swordfish") {
		t.Errorf("got %s, and the reviews %v", got, e.Reviews)
	}
}
