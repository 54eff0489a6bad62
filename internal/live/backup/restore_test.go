package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/client-go/rest"

	"github.com/crdkit/crdkit/internal/live"
	"github.com/crdkit/crdkit/internal/live/livetest"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
)

func backupOf(documents ...string) io.Reader {
	return strings.NewReader(fmt.Sprintf("# crdkit backup, format 1\n%s\n---\n# end of backup: %d documents\n", strings.Join(documents, "\n---\n"), len(documents)))
}

func TestAStreamIsCheckedToItsEndBeforeAnyWrite(t *testing.T) {
	c, path := saved(t)
	before, whole := state(c), Must(os.ReadFile(path))(t)
	deleteCRD(c)
	cut := whole[:bytes.LastIndex(whole, []byte("# end"))]
	if _, err := Restore(t.Context(), c.Cluster, "-", Options{Stdin: bytes.NewReader(cut)}); err == nil || !strings.Contains(err.Error(), "standard input is cut off") {
		t.Fatalf("got %v", err)
	}
	if crds := Must(c.Find(t.Context()))(t); len(crds) > 0 {
		t.Fatal("it wrote a CRD")
	}
	Must(Restore(t.Context(), c.Cluster, "-", Options{Stdin: bytes.NewReader(whole)}))(t)
	if diff := cmp.Diff(before, state(c)); diff != "" {
		t.Fatal(diff)
	}
}

func TestAStreamThatDoesNotEnd(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	filler := strings.Repeat("# filler\n", 1<<14)

	stream, into := io.Pipe()
	defer func() { _ = into.Close() }()
	go func() { _, _ = io.WriteString(into, filler) }()
	if _, err := openInput(t.Context(), "-", stream); err == nil || !strings.Contains(err.Error(), "is not a crdkit backup") {
		t.Errorf("another text gives %v", err)
	}

	stalled, intoStalled := io.Pipe()
	defer func() { _ = intoStalled.Close() }()
	ctx, interrupt := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(intoStalled, "# crdkit backup, format 1\n"+filler)
		interrupt()
	}()
	if _, err := openInput(ctx, "-", stalled); !errors.Is(err, context.Canceled) {
		t.Errorf("an interruption gives %v", err)
	}
	if left := Must(os.ReadDir(temporary))(t); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}

// requiringOverlap connects so that no create of a kiln is sent until count of them are under way.
func requiringOverlap(c livetest.Cluster, count int32) *live.Cluster {
	var started atomic.Int32
	enough := make(chan struct{})
	release := sync.OnceFunc(func() { close(enough) })
	config := rest.CopyConfig(c.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return livetest.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodPost && strings.HasSuffix(r.URL.Path, "/kilns") {
				if started.Add(1) == count {
					release()
				}
				select {
				case <-enough:
				case <-time.After(time.Minute):
					c.T.Errorf("%d creates were never under way at once", count)
					release()
				}
			}
			return next.RoundTrip(r)
		})
	})
	return Must(live.Connect(config))(c.T)
}

func TestParallelWorkKeepsDependenciesAndTheOrderOfMessages(t *testing.T) {
	t.Parallel()
	c := livetest.Start(t, server.Options{})
	// Each object comes before its owner, and all before their namespace.
	const count = 30
	var documents []string
	want := Result{Restored: 1, Kept: 1}
	for i := range count {
		name := fmt.Sprint("k", i)
		documents = append(documents,
			fmt.Sprintf(`{apiVersion: example.com/v1, kind: Kiln, metadata: {name: bad-%s, namespace: yard}, spec: {heat: hot}}`, name),
			fmt.Sprintf(`{apiVersion: example.com/v1, kind: Kiln, metadata: {name: %s, uid: %[1]s, namespace: yard, ownerReferences: [
  {apiVersion: v1, kind: ConfigMap, name: gone, uid: gone}, {apiVersion: example.com/v1, kind: Kiln, name: k%d, uid: k%[2]d}]}}`, name, i+1))
		want.Restored++
		want.Failures = append(want.Failures, "Kiln.example.com yard/bad-"+name)
		want.Orphans = append(want.Orphans, "Kiln.example.com yard/"+name)
	}
	want.Orphans = append(want.Orphans, want.Orphans[count-1]) // the last one has no next
	documents = append(documents, "{apiVersion: v1, kind: Namespace, metadata: {name: yard}}", livetest.CRD)

	got := Must(Restore(t.Context(), requiringOverlap(c, DefaultWorkers), "-", Options{Stdin: backupOf(documents...)}))(t)
	for _, lines := range [][]string{got.Failures, got.Orphans} {
		for i := range lines {
			lines[i], _, _ = strings.Cut(lines[i], ":")
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatal(diff)
	}
	for i := range count - 1 {
		owners := c.Get("yard", fmt.Sprint("k", i)).GetOwnerReferences()
		if len(owners) != 1 || owners[0].UID != c.Get("yard", fmt.Sprint("k", i+1)).GetUID() {
			t.Errorf("k%d has the owners %v", i, owners)
		}
	}
}

func TestTheFirstCopyOfARepeatedObjectWins(t *testing.T) {
	t.Parallel()
	c := livetest.Start(t, server.Options{})
	const kiln = "{apiVersion: example.com/v1, kind: Kiln, metadata: {name: twin, namespace: default}, spec: {note: %s}}"
	documents := append([]string{fmt.Sprintf(kiln, "first")}, slices.Repeat([]string{fmt.Sprintf(kiln, "later")}, 7)...)
	result := Must(Restore(t.Context(), c.Cluster, "-", Options{Stdin: backupOf(documents...)}))(t)
	if diff := cmp.Diff(Result{Restored: 1, Kept: 7}, result); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(map[string]any{"note": "first"}, c.Get("default", "twin").Object["spec"]); diff != "" {
		t.Error(diff)
	}
}
