package operator_test

import (
	"crypto/sha512"
	"errors"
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
	do   func() error
}

func (b beforeWrites) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method != http.MethodGet {
		if err := b.do(); err != nil {
			return nil, err
		}
	}
	return b.next.RoundTrip(request)
}

func TestRepeatsRaiseTheCountOfOneEvent(t *testing.T) {
	t.Parallel()
	ctx, config := t.Context(), servertest.Start(t)
	c := newClient(t, config)
	// Another replica gets in ahead of every other write.
	var writes, byRival atomic.Int32
	contested := rest.CopyConfig(config)
	contested.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return beforeWrites{next, func() error {
			if writes.Add(1)%2 != 0 {
				return nil
			}
			var list corev1.EventList
			if err := c.List(ctx, &list, client.MatchingFields{"reportingComponent": "gardener"}); err != nil || len(list.Items) == 0 {
				return errors.Join(errors.New("the rival found no event"), err)
			}
			list.Items[0].Count++
			byRival.Add(1)
			if err := c.Update(ctx, &list.Items[0]); err != nil {
				t.Errorf("the rival's write: %v", err)
			}
			return nil
		}}
	})
	kit, _ := run(t, contested, operator.Options{Name: "gardener"})
	namespace := fetch(t, c, "kube-public", new(corev1.Namespace))
	var publishers sync.WaitGroup
	for range 40 {
		publishers.Go(func() {
			if err := kit.Event(ctx, namespace, corev1.EventTypeWarning, "Dry", "No rain."); err != nil {
				t.Error(err)
			}
		})
	}
	publishers.Wait()

	all := events(t, c)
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
	Check(t, kit.Event(ctx, namespace, corev1.EventTypeWarning, "Dry", "Still no rain."))
	if got := len(events(t, c)); got != 2 {
		t.Errorf("another message makes %d events", got)
	}
}

func TestAnEventDoesNotHoldUpANamespacesDeletion(t *testing.T) {
	t.Parallel()
	var lines []string
	ctx, config := logr.NewContext(t.Context(), loggerInto(&lines)), servertest.Start(t)
	kit, _ := run(t, config, operator.Options{Name: "gardener", Types: []client.Object{&Plant{}}})
	c, bed, fern := newClient(t, config), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "bed"}}, plant("fern")
	fern.Namespace, fern.Finalizers = bed.Name, []string{"garden.example/compost"}
	Check(t, c.Create(ctx, bed))
	Check(t, c.Create(ctx, fern))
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

	Check(t, c.Delete(ctx, bed))
	awaitRefusal("the namespace is terminating", apierrors.IsForbidden)
	wantLogged("Composting")
	Eventually(t, "the finalizer is removed", func() error {
		Check(t, c.Get(ctx, client.ObjectKeyFromObject(fern), fern))
		return operator.RemoveFinalizer(ctx, c, fern, "garden.example/compost")
	})
	awaitRefusal("the namespace is gone", apierrors.IsNotFound)
	wantLogged("Composted")

	Check(t, c.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "visitor"}}))
	powerless, _ := run(t, servertest.AsServiceAccount(t, config, "default", "visitor"), operator.Options{Name: "gardener"})
	if err := powerless.Event(ctx, plant("moss"), corev1.EventTypeNormal, "Seen", "It grows."); !apierrors.IsForbidden(err) {
		t.Errorf("with no right to events, it gives %v", err)
	}
}
