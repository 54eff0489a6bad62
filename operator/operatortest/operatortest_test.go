package operatortest_test

import (
	"fmt"
	"os"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"sync"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/operator"
	"github.com/crdkit/crdkit/operator/operatortest"
)

type Pot struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Litres            int32 `json:"litres"`
}

func (p *Pot) DeepCopyObject() runtime.Object { return operator.DeepCopy(p) }

// recorder keeps the failures that would go to a test.
type recorder struct {
	testing.TB
	failures string
}

func (r *recorder) Errorf(format string, args ...any) { r.failures += fmt.Sprintf(format, args...) }

func (r *recorder) Fatal(args ...any) {
	r.failures += fmt.Sprint(args...)
	goruntime.Goexit()
}

func TestCRDsAreCurrent(t *testing.T) {
	scheme, folder := runtime.NewScheme(), filepath.Join(t.TempDir(), "crds")
	operator.Register[Pot](scheme, schema.GroupVersion{Group: "pottery.example", Version: "v1"})
	expect := func(update, failure string, types ...client.Object) {
		t.Helper()
		t.Setenv("CRDKIT_UPDATE_CRDS", update)
		r := &recorder{TB: t}
		var running sync.WaitGroup
		running.Go(func() { operatortest.CRDsAreCurrent(r, folder, operator.DefaultCRDFactory{}, scheme, types...) })
		running.Wait()
		if !strings.Contains(r.failures, failure) || failure == "" && r.failures != "" {
			t.Errorf("it fails with %q, want %q", r.failures, failure)
		}
	}
	expect("", "made no CRD")
	expect("", "pottery.example_pots.yaml is missing", &Pot{})
	expect("1", "", &Pot{})

	file := filepath.Join(folder, "pottery.example_pots.yaml")
	text := string(Must(os.ReadFile(file))(t))
	WriteFile(t, file, strings.ReplaceAll(text, "\n", "\r\n"))
	WriteFile(t, filepath.Join(folder, "kustomization.yaml"), "resources: [pottery.example_pots.yaml]\n")
	expect("", "", &Pot{})

	WriteFile(t, file, strings.ReplaceAll(text, "litres", "pints"))
	expect("", "is out of date", &Pot{})
	expect("1", "", &Pot{})

	WriteFile(t, filepath.Join(folder, "jugs.yaml"), strings.ReplaceAll(text, "pots", "jugs"))
	expect("1", "jugs.yaml holds the CRD jugs.pottery.example", &Pot{})
}
