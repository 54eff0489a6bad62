// Package user is somebody else's module, which uses each public package and an installed crdkit.
package user

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/crdkit/crdkit/check"
	"github.com/crdkit/crdkit/operator"
	"github.com/crdkit/crdkit/server/servertest"
)

type Pot struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Litres            int32 `json:"litres" minimum:"1"`
}

func (p *Pot) DeepCopyObject() runtime.Object { return operator.DeepCopy(p) }

func TestPots(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	scheme, crds := runtime.NewScheme(), t.TempDir()
	operator.Register[Pot](scheme, schema.GroupVersion{Group: "pottery.example", Version: "v1"})
	must(operator.WriteCRDs(t.Context(), crds, operator.DefaultCRDFactory{}, scheme, &Pot{}))

	empty := strings.NewReader("{apiVersion: pottery.example/v1, kind: Pot, metadata: {name: empty}, litres: 0}")
	report, err := check.Run(t.Context(), []string{"-"}, check.Options{CRDs: []string{crds}, Stdin: empty})
	must(err)
	if report.Summary.Invalid != 1 {
		t.Errorf("got %+v, want one invalid object", report)
	}

	installed := &envtest.Environment{CRDDirectoryPaths: []string{crds}}
	config, err := installed.Start()
	must(err)
	defer func() { must(installed.Stop()) }()
	for _, config := range []*rest.Config{config, servertest.Start(t, crds)} {
		c, err := client.New(config, client.Options{Scheme: scheme})
		must(err)
		must(c.Create(t.Context(), &Pot{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "full"}, Litres: 2}))
	}
}
