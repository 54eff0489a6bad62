package operator_test

import (
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/operator"
	"github.com/crdkit/crdkit/server/servertest"
)

const plantCRD = "plants.garden.example"

func TestInstallerChangesAndDeletesOnlyOnRequest(t *testing.T) {
	t.Parallel()
	ctx, config := t.Context(), servertest.Start(t)
	c := newClient(t, config)
	live := func() *apiextensionsv1.CustomResourceDefinition {
		return fetch(t, c, plantCRD, new(apiextensionsv1.CustomResourceDefinition))
	}
	byHand := Must(operator.FileCRDFactory{FS: fstest.MapFS{"a.yaml": {Data: []byte(handWrittenCRD)}}}.CRDs(ctx, scheme))(t)
	fromTypes := Must(operator.DefaultCRDFactory{}.CRDs(ctx, scheme, &Plant{}))(t)

	deleteFirst := Must(operator.Installer{DeleteAtShutdown: true}.Install(ctx, config, byHand...))(t)
	Check(t, Must(operator.Installer{DeleteAtShutdown: true}.Install(ctx, config, fromTypes...))(t)(ctx))
	if crd := live(); len(crd.Spec.Names.ShortNames) == 0 || crd.DeletionTimestamp != nil {
		t.Fatalf("a CRD that was there before was changed or deleted: %+v", crd)
	}
	Check(t, Must(operator.Installer{Overwrite: true, DeleteAtShutdown: true}.Install(ctx, config, fromTypes...))(t)(ctx))
	if crd := live(); len(crd.Spec.Names.ShortNames) > 0 || crd.Labels["by"] != "hand" || crd.DeletionTimestamp != nil {
		t.Fatalf("it should have the new spec and its old label: %+v", crd)
	}

	Check(t, deleteFirst(ctx))
	// The next installation waits for it to go, and its CRD is not the first one's to delete.
	Must(operator.Installer{}.Install(ctx, config, fromTypes...))(t)
	Check(t, deleteFirst(ctx))
	if crd := live(); crd.Labels["by"] != "" || crd.DeletionTimestamp != nil {
		t.Errorf("it should be a new CRD, and stay: %+v", crd)
	}
}

func TestAFieldThatOverwriteAddsIsKeptAtOnce(t *testing.T) {
	t.Parallel()
	ctx, config := t.Context(), servertest.Start(t)
	crd := Must(operator.DefaultCRDFactory{}.CRDs(ctx, scheme, &Plant{}))(t)[0]
	older := crd.DeepCopy()
	delete(older.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"].Properties, "soil")
	Must(operator.Installer{}.Install(ctx, config, older))(t)

	Must(operator.Installer{Overwrite: true}.Install(ctx, lagging(t, config), crd))(t)
	fern := plant("fern")
	fern.Spec.Soil = "peat"
	if Check(t, newClient(t, config).Create(ctx, fern)); fern.Spec.Soil != "peat" {
		t.Errorf("the server stored %+v", fern.Spec)
	}
}

func TestSetupDeletesItsCRDAtShutdown(t *testing.T) {
	t.Parallel()
	config := servertest.Start(t)
	_, stop := run(t, config, operator.Options{Name: "gardener", Types: []client.Object{&Plant{}}, Installer: operator.Installer{DeleteAtShutdown: true}})
	c := newClient(t, config)
	Check(t, c.Create(t.Context(), plant("fern")))
	stop()
	Eventually(t, "the CRD is gone", func() error {
		return Holds(apierrors.IsNotFound(c.Get(t.Context(), client.ObjectKey{Name: plantCRD}, new(apiextensionsv1.CustomResourceDefinition))))
	})
}

// flaky answers four early requests as an overloaded proxy would.
type flaky struct {
	next     http.RoundTripper
	requests *atomic.Int32
}

func (f flaky) RoundTrip(request *http.Request) (*http.Response, error) {
	if n := f.requests.Add(1); n < 12 && n%3 == 1 {
		return &http.Response{StatusCode: http.StatusServiceUnavailable, Body: io.NopCloser(strings.NewReader("")), Request: request}, nil
	}
	return f.next.RoundTrip(request)
}

func TestInstallerRetriesOnlyTransientErrors(t *testing.T) {
	t.Parallel()
	ctx, config := t.Context(), servertest.Start(t)
	crds := Must(operator.DefaultCRDFactory{}.CRDs(ctx, scheme, &Plant{}))(t)
	if _, err := (operator.Installer{}).Install(ctx, rest.AnonymousClientConfig(config), crds...); !apierrors.IsForbidden(err) {
		t.Errorf("with no rights: %v", err)
	}
	overloaded, requests := rest.CopyConfig(config), new(atomic.Int32)
	overloaded.Wrap(func(next http.RoundTripper) http.RoundTripper { return flaky{next, requests} })
	Must(operator.Installer{}.Install(ctx, overloaded, crds...))(t)
	Check(t, newClient(t, config).Create(ctx, plant("fern")))

	rival := crds[0].DeepCopy()
	rival.Name, rival.Spec.Names.Plural = "flora.garden.example", "flora"
	if _, err := (operator.Installer{}).Install(ctx, config, rival); err == nil || !strings.Contains(err.Error(), "names are not accepted") {
		t.Errorf("with a kind that is taken: %v", err)
	}
}
