package operator_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/crdkit/crdkit/internal/live/livetest"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/operator"
	"github.com/crdkit/crdkit/server"
)

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

type Plant struct {
	metav1.TypeMeta   `json:",inline" storage:"true"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              PlantSpec   `json:"spec"`
	Status            PlantStatus `json:"status,omitzero"`
}

type PlantSpec struct {
	Species string `json:"species"`
	Soil    string `json:"soil,omitempty"`
}

type PlantStatus struct {
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

func (p *Plant) DeepCopyObject() runtime.Object { return operator.DeepCopy(p) }

// OldPlant is Plant's v1beta1.
type OldPlant struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Sort              string `json:"sort"`
}

func (p *OldPlant) DeepCopyObject() runtime.Object { return operator.DeepCopy(p) }

const handWrittenCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: plants.garden.example, labels: {by: hand}}
spec:
  group: garden.example
  scope: Namespaced
  names: {plural: plants, kind: Plant, shortNames: [pl]}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`

var scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	utilruntime.Must(errors.Join(clientscheme.AddToScheme(s), apiextensionsv1.AddToScheme(s)))
	operator.Register[Plant](s, schema.GroupVersion{Group: "garden.example", Version: "v1"})
	s.AddKnownTypeWithName(schema.GroupVersionKind{Group: "garden.example", Version: "v1beta1", Kind: "Plant"}, &OldPlant{})
	metav1.AddToGroupVersion(s, schema.GroupVersion{Group: "garden.example", Version: "v1beta1"})
	return s
}()

func plant(species string) *Plant {
	return &Plant{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: species}, Spec: PlantSpec{Species: species}}
}

func noWeeds(_ context.Context, _, p *Plant) error {
	if p.Spec.Species == "bindweed" {
		return errors.New("no weeds")
	}
	return nil
}

func newClient(t *testing.T, config *rest.Config) client.Client {
	t.Helper()
	return Must(client.New(config, client.Options{Scheme: scheme}))(t)
}

// lagging is a config whose changes to the CRD are acknowledged before they take effect, as on a busy server.
func lagging(t *testing.T, config *rest.Config) *rest.Config {
	var late sync.WaitGroup
	t.Cleanup(late.Wait)
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return livetest.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodGet || path.Base(r.URL.Path) != plantCRD {
				return next.RoundTrip(r)
			}
			write, dryRun := r.Clone(context.WithoutCancel(r.Context())), r.Clone(r.Context())
			write.Body = Must(r.GetBody())(t)
			dryRun.URL.RawQuery += "&dryRun=All"
			defer late.Go(func() {
				time.Sleep(200 * time.Millisecond)
				response, err := next.RoundTrip(write)
				if err != nil || response.Body.Close() != nil || response.StatusCode != http.StatusOK {
					t.Errorf("the late write gives %v, %v", response, err)
				}
			})
			return next.RoundTrip(dryRun)
		})
	})
	return config
}

var managerOptions = manager.Options{Scheme: scheme, Metrics: metrics.Options{BindAddress: "0"}}

func newManager(t *testing.T, config *rest.Config) manager.Manager {
	t.Helper()
	return Must(manager.New(config, managerOptions))(t)
}

func exampleManager() (mgr manager.Manager, c client.Client, stop func(), err error) {
	s, err := server.Start(context.Background(), server.Options{})
	if err != nil {
		return nil, nil, nil, err
	}
	mgr, managerErr := manager.New(s.Config(), managerOptions)
	c, clientErr := client.New(s.Config(), client.Options{Scheme: scheme})
	return mgr, c, func() {
		if err := s.Close(); err != nil {
			fmt.Println(err) // unexpected output fails the example
		}
	}, errors.Join(managerErr, clientErr)
}

// run sets an operator up and starts it, until stop or the end of the test.
func run(t *testing.T, config *rest.Config, options operator.Options) (kit *operator.Kit, stop func()) {
	t.Helper()
	mgr := newManager(t, config)
	kit, err := operator.Setup(t.Context(), mgr, options)
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- mgr.Start(ctx) }()
	<-mgr.Elected()
	stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("the manager ended with %v", err)
		}
	})
	t.Cleanup(stop)
	return kit, stop
}

// fetch reads a cluster-scoped object.
func fetch[T client.Object](t *testing.T, c client.Client, name string, into T) T {
	t.Helper()
	Check(t, c.Get(t.Context(), client.ObjectKey{Name: name}, into))
	return into
}

// events are those in the namespace default that the gardener reported.
func events(t *testing.T, c client.Client) []corev1.Event {
	t.Helper()
	var list corev1.EventList
	Check(t, c.List(t.Context(), &list, client.InNamespace("default"), client.MatchingFields{"reportingComponent": "gardener"}))
	return list.Items
}
