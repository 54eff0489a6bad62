package migrate

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/crdkit/crdkit/internal/live"
	"github.com/crdkit/crdkit/internal/live/crdready"
	"github.com/crdkit/crdkit/internal/live/livetest"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
)

const count = 12

// settled spares a test the pause, since StoreV1 has waited for the server.
var settled = time.Now().Add(-crdready.SettleTime)

type fixture struct {
	livetest.Cluster
	etcd *clientv3.Client
}

// start gives objects that are stored as v1beta1, under a CRD that stores v1.
func start(t *testing.T) fixture {
	t.Parallel()
	store, address := livetest.Etcd(t)
	f := fixture{livetest.Start(t, server.Options{Etcd: address}), store}
	for i := range count {
		f.Apply("{apiVersion: example.com/v1beta1, kind: Kiln, metadata: {name: k%d}, spec: {heat: 1}}", i)
	}
	f.StoreV1()
	f.PageSize = 5
	return f
}

func (f fixture) expect(old int, stored ...string) {
	f.T.Helper()
	pairs, found := Must(f.etcd.Get(f.T.Context(), "/registry/example.com/kilns/", clientv3.WithPrefix()))(f.T).Kvs, 0
	for _, pair := range pairs {
		if strings.HasPrefix(string(pair.Value), `{"apiVersion":"example.com/v1beta1"`) {
			found++
		}
	}
	if got := f.Current().Status.StoredVersions; len(pairs) != count || found != old || !slices.Equal(got, stored) {
		f.T.Fatalf("%d of %d objects are old, and storedVersions is %v; want %d and %v", found, len(pairs), got, old, stored)
	}
}

func (f fixture) run(options Options) Result {
	f.T.Helper()
	options.ReadAt = settled
	return Must(Run(f.T.Context(), f.Cluster.Cluster, f.Current(), options))(f.T)
}

// runPaused migrates, and pauses after some objects while a function runs on the test's goroutine.
func (f fixture) runPaused(cluster *live.Cluster, after int64, meanwhile func()) (result Result, err error) {
	crd, paused, ended := f.Current(), make(chan struct{}), make(chan struct{})
	resumed, resume := context.WithCancel(f.T.Context())
	defer resume()
	go func() {
		defer close(ended)
		result, err = Run(f.T.Context(), cluster, crd, Options{ReadAt: settled, Progress: func(done, _ int64) {
			if done == after {
				close(paused)
				<-resumed.Done()
			}
		}})
	}()
	select {
	case <-paused:
		meanwhile()
		resume()
		<-ended
	case <-ended:
		f.T.Fatalf("it ended before object %d: %v", after, err)
	}
	return result, err
}

func TestADryRunAndAnInterruptedRunLeaveStoredVersions(t *testing.T) {
	f := start(t)
	f.run(Options{DryRun: true})
	f.expect(count, "v1beta1", "v1")

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	_, err := Run(ctx, f.Cluster.Cluster, f.Current(), Options{ReadAt: settled, Progress: func(done, _ int64) {
		if done == 7 {
			interrupt()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	f.expect(count-7, "v1beta1", "v1")
	if result := f.run(Options{Workers: 4}); !slices.Equal(result.StillServed, []string{"v1beta1"}) || len(result.Droppable) > 0 {
		t.Errorf("got %+v", result)
	}
	f.expect(0, "v1")

	f.Patch(livetest.Path, `[{op: replace, path: /spec/versions/0/served, value: false}]`)
	if result := f.run(Options{}); !slices.Equal(result.Droppable, []string{"v1beta1"}) {
		t.Errorf("got %+v", result)
	}
	if entries := f.Get("default", "k0").GetManagedFields(); len(entries) > 0 {
		t.Errorf("these remain: %v", entries)
	}
}

// A busy server can show a storage version in discovery before it writes it. Until then a rewrite stores nothing, as in a dry run.
func TestAServerThatWritesTheStorageVersionLateMissesNoObject(t *testing.T) {
	f := start(t)
	var switchesAt time.Time
	config := rest.CopyConfig(f.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return livetest.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodPatch && time.Now().Before(switchesAt) {
				r = r.Clone(r.Context())
				r.URL.RawQuery += "&dryRun=All"
			}
			return next.RoundTrip(r)
		})
	})
	cluster, crd := Must(live.Connect(config))(t), f.Current()
	switchesAt = time.Now().Add(time.Second)
	Must(Run(t.Context(), cluster, crd, Options{}))(t)
	f.expect(0, "v1")
}

func TestAnExpiredListGoesOn(t *testing.T) {
	f := start(t)
	var expired atomic.Int32
	config := rest.CopyConfig(f.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return livetest.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			response, err := next.RoundTrip(r)
			if err == nil && response.StatusCode == http.StatusGone {
				expired.Add(1)
			}
			return response, err
		})
	})
	cluster := Must(live.Connect(config))(t)
	cluster.PageSize = 5
	first := Must(f.Kilns("").List(t.Context(), metav1.ListOptions{Limit: 1}))(t)
	result := Must(f.runPaused(cluster, 5, func() {
		// A server's cache learns of a compaction from this key.
		revision := Must(f.etcd.Get(t.Context(), "any"))(t).Header.Revision
		Must(f.etcd.Put(t.Context(), "compact_rev_key", fmt.Sprint(revision)))(t)
		Must(f.etcd.Compact(t.Context(), revision))(t)
		Eventually(t, "old tokens expire", func() error {
			_, err := f.Kilns("").List(t.Context(), metav1.ListOptions{Limit: 1, Continue: first.GetContinue()})
			return Holds(err != nil)
		})
	}))(t)
	if expired.Load() == 0 || result.Rewritten != count {
		t.Errorf("%d tokens expired, and the result is %+v", expired.Load(), result)
	}
	f.expect(0, "v1")
}

func TestARefusedObjectIsNamedUnlessItsStatusGetsThrough(t *testing.T) {
	f := start(t)
	hook := f.Refusing("k3")
	refused := func(subresource ...string) bool {
		_, err := f.Kilns("default").Patch(t.Context(), "k3", types.MergePatchType, []byte("{}"), metav1.PatchOptions{DryRun: []string{"All"}}, subresource...)
		return err != nil
	}
	f.Webhook("kilns, kilns/status", hook)
	Eventually(t, "the webhook acts", func() error { return Holds(refused()) })
	var failed []string
	f.run(Options{Workers: 4, Failed: func(object string, _ error) { failed = append(failed, object) }})
	if !slices.Equal(failed, []string{"default/k3"}) {
		t.Errorf("these failed: %v", failed)
	}
	f.expect(1, "v1beta1", "v1")

	f.Webhook("kilns", hook)
	Eventually(t, "the status is let through", func() error { return Holds(!refused("status")) })
	f.run(Options{})
	f.expect(0, "v1")
}

func TestACRDThatChangesMeanwhileIsNotTrimmed(t *testing.T) {
	f := start(t)
	_, err := f.runPaused(f.Cluster.Cluster, count, func() { f.Patch(livetest.Path, `{spec: {names: {shortNames: [kl]}}}`) })
	if err == nil || !strings.Contains(err.Error(), "changed during the migration") {
		t.Errorf("got %v", err)
	}
	f.expect(0, "v1beta1", "v1")
}
