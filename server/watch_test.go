package server_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"pgregory.net/rapid"

	. "github.com/crdkit/crdkit/internal/testkit"
	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
	"github.com/crdkit/crdkit/server/servertest"
)

// manyWatches is enough watches of one resource that some are served by the watch cache.
const manyWatches = 8

// The first few watches are served by etcd and the others by the cache. All must get the same events.
func TestManyWatchersSeeTheSameEvents(t *testing.T) {
	leavesNothing(t)
	config := servertest.Start(t, noteCRD)
	client, round := notes(config, "default"), 0
	rapid.Check(t, func(rt *rapid.T) {
		round++
		selector := fmt.Sprint("round=", round)
		type watcher struct {
			watch.Interface
			// from is the index of the first event that it must get.
			from int
		}
		var watchers []watcher
		var events []string
		revisions := []string{Must(client.List(t.Context(), metav1.ListOptions{}))(rt).GetResourceVersion()}
		for step := range manyWatches {
			from := rapid.IntRange(0, step).Draw(rt, "from")
			options := metav1.ListOptions{LabelSelector: selector, ResourceVersion: revisions[from]}
			if from == 0 {
				options.ResourceVersion = rapid.SampledFrom([]string{revisions[0], ""}).Draw(rt, "revision")
			}
			watchers = append(watchers, watcher{Must(client.Watch(t.Context(), options))(rt), from})
			defer watchers[step].Stop()

			object := note(fmt.Sprintf("n%d-%d", round, step), "")
			object.SetLabels(map[string]string{"round": fmt.Sprint(round)})
			created := Must(client.Create(t.Context(), object, metav1.CreateOptions{}))(rt)
			revisions, events = append(revisions, created.GetResourceVersion()), append(events, "ADDED "+created.GetName())
		}
		for step := range watchers {
			name := fmt.Sprintf("n%d-%d", round, step)
			Check(rt, client.Delete(t.Context(), name, metav1.DeleteOptions{}))
			events = append(events, "DELETED "+name)
		}
		for i, w := range watchers {
			if got := next(w, len(events)-w.from); !slices.Equal(got, events[w.from:]) {
				rt.Fatalf("watcher %d got %q, want %q", i, got, events[w.from:])
			}
		}
	})
	metrics := Must(kubernetes.NewForConfigOrDie(config).RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context()))(t)
	if !strings.Contains(string(metrics), `apiserver_watch_cache_events_dispatched_total{group="desk.example"`) {
		t.Error("the cache served no watch")
	}
}

// A cache that has just started drops a watcher as soon as it is ten events behind.
func TestNewCacheKeepsItsWatchersThroughABurst(t *testing.T) {
	t.Parallel()
	const burst = 40
	config := servertest.Start(t, noteCRD)
	client, crds := notes(config, "default"), dynamic.NewForConfigOrDie(config).Resource(crdResource)
	for round := range 10 {
		from := Must(client.List(t.Context(), metav1.ListOptions{}))(t).GetResourceVersion()
		selector, watches := fmt.Sprint("round=", round), make([]watch.Interface, manyWatches)
		for i := range watches {
			watches[i] = Must(client.Watch(t.Context(), metav1.ListOptions{LabelSelector: selector, ResourceVersion: []string{from, "", "0"}[i%3]}))(t)
			defer watches[i].Stop()
		}
		var events []string
		var clients sync.WaitGroup
		for i := range burst {
			object := note(fmt.Sprintf("n%d-%02d", round, i), "")
			object.SetLabels(map[string]string{"round": fmt.Sprint(round)})
			events = append(events, "ADDED "+object.GetName())
			clients.Go(func() {
				if _, err := client.Create(t.Context(), object, metav1.CreateOptions{}); err != nil {
					t.Error(err)
				}
			})
		}
		clients.Wait()
		for i, w := range watches {
			if got := slices.Sorted(slices.Values(next(w, burst))); !slices.Equal(got, events) {
				t.Fatalf("in round %d watcher %d got only %q", round, i, got)
			}
		}
		// A changed CRD gets new storage, and so a new cache.
		Must(crds.Patch(t.Context(), "notes.desk.example", types.JSONPatchType,
			fmt.Appendf(nil, `[{"op":"add","path":"/spec/versions/0/schema/openAPIV3Schema/description","value":"round %d"}]`, round), metav1.PatchOptions{}))(t)
		<-watches[0].ResultChan()
	}
}

// etcd reports no progress to a stream on which one watch waits for the next revision.
func TestCacheKeepsUpBesideAnIdleWatch(t *testing.T) {
	t.Parallel()
	config := servertest.Start(t, noteCRD)
	client := notes(config, "default")
	Must(client.Create(t.Context(), note("first", ""), metav1.CreateOptions{}))(t)
	for range manyWatches {
		defer Must(client.Watch(t.Context(), metav1.ListOptions{}))(t).Stop()
	}
	secrets := kubernetes.NewForConfigOrDie(config).CoreV1().Secrets("default")
	Must(secrets.Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "other"}}, metav1.CreateOptions{}))(t)
	defer Must(secrets.Watch(t.Context(), metav1.ListOptions{ResourceVersion: "1000000"}))(t).Stop()

	w := Must(client.Watch(t.Context(), metav1.ListOptions{}))(t)
	defer w.Stop()
	if got := next(w, 1); !slices.Equal(got, []string{"ADDED first"}) {
		t.Errorf("got %q, want the note", got)
	}
}

func TestWatchFromLongAgoGetsEveryEvent(t *testing.T) {
	t.Parallel()
	client := notes(servertest.Start(t, noteCRD), "default")
	from := Must(client.List(t.Context(), metav1.ListOptions{}))(t).GetResourceVersion()
	var events []string
	for i := range 500 {
		events = append(events, "ADDED "+Must(client.Create(t.Context(), note(fmt.Sprint("n", i), ""), metav1.CreateOptions{}))(t).GetName())
	}
	for i := range manyWatches {
		w := Must(client.Watch(t.Context(), metav1.ListOptions{ResourceVersion: from}))(t)
		defer w.Stop()
		if got := next(w, len(events)); !slices.Equal(got, events) {
			t.Fatalf("watcher %d got %d events, ending in %q, want %d", i, len(got), got[max(0, len(got)-1):], len(events))
		}
	}
}

// next reads count events, or fewer if the watch fails or stalls.
func next(w watch.Interface, count int) (events []string) {
	for range count {
		select {
		case event := <-w.ResultChan():
			object, ok := event.Object.(*unstructured.Unstructured)
			if !ok {
				return append(events, fmt.Sprint(event))
			}
			events = append(events, fmt.Sprint(event.Type, " ", object.GetName()))
		case <-time.After(time.Minute):
			return events
		}
	}
	return events
}

// A watch that went on would hand out objects by a schema that no longer holds.
func TestWatchesEndWhenTheirCRDChanges(t *testing.T) {
	t.Parallel()
	config := servertest.Start(t, noteCRD)
	var watches []watch.Interface
	for range manyWatches {
		watches = append(watches, Must(notes(config, "default").Watch(t.Context(), metav1.ListOptions{}))(t))
	}
	Must(dynamic.NewForConfigOrDie(config).Resource(crdResource).Patch(t.Context(), "notes.desk.example", types.JSONPatchType,
		[]byte(`[{"op":"add","path":"/spec/versions/0/schema/openAPIV3Schema/properties/text/default","value":"blank"}]`), metav1.PatchOptions{}))(t)
	for _, w := range watches {
		Eventually(t, "the watch ends", func() error {
			select {
			case _, open := <-w.ResultChan():
				return Holds(!open)
			default:
				return Holds(false)
			}
		})
	}
}
