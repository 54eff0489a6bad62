package operator_test

import (
	"crypto/sha512"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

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
