package operator_test

import (
	"crypto/sha512"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/operator"
	"github.com/crdkit/crdkit/server/servertest"
)

// beforeWrites runs a function ahead of each write.
type beforeWrites struct {
	next http.RoundTripper
	do   func()
}

func (b beforeWrites) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		b.do()
	}
	return b.next.RoundTrip(request)
}

func TestRepeatsRaiseTheCountOfOneEvent(t *testing.T) {
	t.Parallel()
	ctx, config := t.Context(), servertest.Start(t)
	c := newClient(config)
	// Another replica gets in ahead of every other write.
	var writes, byRival atomic.Int32
	contested := rest.CopyConfig(config)
	contested.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return beforeWrites{next, func() {
			if writes.Add(1)%2 == 0 {
				event := events(c)[0]
				event.Count++
				Check(c.Update(ctx, &event))
				byRival.Add(1)
			}
		}}
	})
	kit, _ := run(t, contested, operator.Options{Name: "gardener"})
	namespace := fetch(c, "kube-public", new(corev1.Namespace))
	var publishers sync.WaitGroup
	for range 40 {
		publishers.Go(func() { Check(kit.Event(ctx, namespace, corev1.EventTypeWarning, "Dry", "No rain.")) })
	}
	publishers.Wait()

	all := events(c)
	if len(all) != 1 || byRival.Load() == 0 || all[0].Count != 40+byRival.Load() {
		t.Fatalf("want one event with a count of 40+%d, got %+v", byRival.Load(), all)
	}
	event := all[0]
	if want := fmt.Sprintf("%x", sha512.Sum512([]byte(namespace.UID+".kube-public..Dry.No rain..Warning"))); event.Name != want {
		t.Errorf("its name is %s, want %s", event.Name, want)
	}
	if o := event.InvolvedObject; o.Kind != "Namespace" || o.APIVersion != "v1" || o.UID != namespace.UID || event.ReportingInstance == "" || event.LastTimestamp.IsZero() {
		t.Errorf("it is not filled in: %+v", event)
	}
	Check(kit.Event(ctx, namespace, corev1.EventTypeWarning, "Dry", "Still no rain."))
	if got := len(events(c)); got != 2 {
		t.Errorf("another message makes %d events", got)
	}
}

func TestAnEventDoesNotHoldUpANamespacesDeletion(t *testing.T) {
	t.Parallel()
	var lines []string
	ctx, config := logr.NewContext(t.Context(), loggerInto(&lines)), servertest.Start(t)
	kit, _ := run(t, config, operator.Options{Name: "gardener", Types: []client.Object{&Plant{}}})
	c, bed, fern := newClient(config), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "bed"}}, plant("fern")
	fern.Namespace, fern.Finalizers = bed.Name, []string{"garden.example/compost"}
	Check(c.Create(ctx, bed))
	Check(c.Create(ctx, fern))
	// Admission learns of each change to the namespace a moment later.
	awaitRefusal := func(what string, is func(error) bool) {
		probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: bed.Name, Name: "probe"}}
		Eventually(t, what, func() error { return Holds(is(c.Create(ctx, probe.DeepCopy(), client.DryRunAll))) })
	}
	wantLogged := func(reason string) {
		t.Helper()
		if err := kit.Event(ctx, fern, corev1.EventTypeNormal, reason, "It is gone."); err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(strings.Join(lines, "\n"), `"reason"="`+reason+`"`) {
			t.Errorf("the event %s is not in the log: %s", reason, lines)
		}
	}

	Check(c.Delete(ctx, bed))
	awaitRefusal("the namespace is terminating", apierrors.IsForbidden)
	wantLogged("Composting")
	Eventually(t, "the finalizer is removed", func() error {
		Check(c.Get(ctx, client.ObjectKeyFromObject(fern), fern))
		return operator.RemoveFinalizer(ctx, c, fern, "garden.example/compost")
	})
	awaitRefusal("the namespace is gone", apierrors.IsNotFound)
	wantLogged("Composted")

	Check(c.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "visitor"}}))
	powerless, _ := run(t, servertest.AsServiceAccount(t, config, "default", "visitor"), operator.Options{Name: "gardener"})
	if err := powerless.Event(ctx, plant("moss"), corev1.EventTypeNormal, "Seen", "It grows."); !apierrors.IsForbidden(err) {
		t.Errorf("with no right to events, it gives %v", err)
	}
}
