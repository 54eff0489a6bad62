package jsonschema

import (
	"os"
	"path/filepath"
	"testing"

	validator "github.com/santhosh-tekuri/jsonschema/v6"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/release"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	Check(t, err)
	return string(text)
}

func parse(t *testing.T, text string) (object map[string]any) {
	t.Helper()
	Check(t, yaml.Unmarshal([]byte(text), &object))
	return object
}

func widgets(t *testing.T) []crdfile.CRD {
	t.Helper()
	w, err := workspace.Open(t.Context(), []string{"testdata/crd.yaml"}, workspace.Options{})
	Check(t, err)
	crds, err := crdfile.Read(t.Context(), w)
	Check(t, err)
	return crds
}

// judges are the written schemas and the server that they must agree with.
type judges struct {
	folder   string
	compiler *validator.Compiler
	server   *dryrun.Server
}

func newJudges(t *testing.T, options Options) judges {
	t.Helper()
	j := judges{folder: t.TempDir(), compiler: validator.NewCompiler()}
	_, err := Write(t.Context(), j.folder, options)
	Check(t, err)
	j.server, err = dryrun.New(release.Settings{})
	Check(t, err)
	widget := parse(t, read(t, "testdata/crd.yaml"))
	j.server.Define(j.server.Prepare(dryrun.CRD{
		Kind:    schema.GroupKind{Group: "example.com", Kind: "Widget"},
		Content: func() (map[string]any, error) { return runtime.DeepCopyJSON(widget), nil },
	}))
	return j
}

func (j judges) compile(t *testing.T, name string) *validator.Schema {
	t.Helper()
	compiled, err := j.compiler.Compile(filepath.Join(j.folder, name))
	Check(t, err)
	return compiled
}

// expect fails unless the schema and the server both give the verdict.
func (j judges) expect(t *testing.T, object map[string]any, valid bool) {
	t.Helper()
	kind := (&unstructured.Unstructured{Object: object}).GroupVersionKind()
	if err := j.compile(t, fileName(kind)).Validate(object); (err == nil) != valid {
		t.Errorf("%v: want valid=%t, the schema says %v", object, valid, err)
	}
	resource, err := j.server.Resource(t.Context(), kind.GroupVersion().String(), kind.Kind)
	Check(t, err)
	answer, err := resource.Judge(t.Context(), dryrun.Request{Content: runtime.DeepCopyJSON(object)})
	Check(t, err)
	if (len(answer.Causes) == 0) != valid {
		t.Errorf("%v: want valid=%t, the server says %v", object, valid, answer.Causes)
	}
}
