package backup

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdkit/crdkit/internal/live"
	"github.com/crdkit/crdkit/internal/live/livetest"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
)

// saved gives a cluster and its backup. The child is listed before its parent.
func saved(t *testing.T) (livetest.Cluster, string) {
	t.Parallel()
	c := livetest.Start(t, server.Options{})
	c.Apply(`{apiVersion: v1, kind: Namespace, metadata: {name: yard, labels: {tier: gold}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: plan, namespace: yard}}
---
apiVersion: example.com/v1
kind: Kiln
metadata: {name: parent, namespace: yard, labels: {a: "no"}, annotations: {b: "1e3"}}
spec: {heat: 9007199254740993, note: "one\n---\n# end of backup: 1 documents\n"}`)
	c.Patch("/apis/example.com/v1/namespaces/yard/kilns/parent/status", "{status: {lit: true}}")
	plan := Must(c.Kube.CoreV1().ConfigMaps("yard").Get(t.Context(), "plan", metav1.GetOptions{}))(t)
	c.Apply(`apiVersion: example.com/v1
kind: Kiln
metadata:
  name: child
  namespace: yard
  finalizers: [example.com/cool]
  ownerReferences:
  - {apiVersion: example.com/v1, kind: Kiln, name: parent, uid: %s, controller: true}
  - {apiVersion: v1, kind: ConfigMap, name: plan, uid: %s}`, c.Get("yard", "parent").GetUID(), plan.UID)
	path := filepath.Join(t.TempDir(), "backup.yaml")
	if count := Must(Save(t.Context(), c.Cluster, []*live.CRD{c.Current()}, path, nil))(t); count != 2 || Must(os.Stat(path))(t).Mode().Perm() != 0o600 {
		t.Fatalf("saved %d objects with mode %v", count, Must(os.Stat(path))(t).Mode())
	}
	return c, path
}

// state returns the Kilns as JSON, without the fields that a restore changes, and with PARENT for the parent's UID.
func state(c livetest.Cluster) (all []string) {
	parent := string(c.Get("yard", "parent").GetUID())
	for _, object := range Must(c.Kilns("").List(c.T.Context(), metav1.ListOptions{}))(c.T).Items {
		for _, field := range []string{"uid", "resourceVersion", "creationTimestamp", "managedFields"} {
			unstructured.RemoveNestedField(object.Object, "metadata", field)
		}
		all = append(all, strings.ReplaceAll(string(Must(object.MarshalJSON())(c.T)), parent, "PARENT"))
	}
	return all
}

func deleteCRD(c livetest.Cluster) {
	c.Patch("/apis/example.com/v1/namespaces/yard/kilns/child", "{metadata: {finalizers: null}}")
	Check(c.T, c.CRDs.Delete(c.T.Context(), livetest.Name, metav1.DeleteOptions{}))
	Eventually(c.T, "the CRD is gone", func() error {
		_, err := c.CRDs.Get(c.T.Context(), livetest.Name, metav1.GetOptions{})
		return Holds(apierrors.IsNotFound(err))
	})
}

func TestRestoreGivesBackEqualObjectsEvenAfterAnInterruption(t *testing.T) {
	c, path := saved(t)
	before := state(c)
	deleteCRD(c)
	if result := Must(Restore(t.Context(), c.Cluster, path, Options{DryRun: true}))(t); result.Restored != 3 || len(Must(c.Find(t.Context()))(t)) > 0 {
		t.Fatalf("a dry run gives %+v", result)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	if _, err := Restore(ctx, c.Cluster, path, Options{Progress: func(done, total int64) {
		if done == total/2 {
			interrupt()
		}
	}}); err == nil {
		t.Fatal("it was not interrupted")
	}
	result := Must(Restore(t.Context(), c.Cluster, path, Options{}))(t)
	if diff := cmp.Diff(before, state(c)); diff != "" || len(result.Failures)+len(result.Orphans) > 0 {
		t.Fatal(diff, result)
	}

	c.Patch("/apis/example.com/v1/namespaces/yard/kilns/parent", "{metadata: {labels: {a: changed}}}")
	if result := Must(Restore(t.Context(), c.Cluster, path, Options{}))(t); result.Restored > 0 || c.Get("yard", "parent").GetLabels()["a"] != "changed" {
		t.Fatalf("it overwrote: %+v", result)
	}
	Must(Restore(t.Context(), c.Cluster, path, Options{Overwrite: true}))(t)
	if diff := cmp.Diff(before, state(c)); diff != "" {
		t.Fatal(diff)
	}
}

func TestAnotherClusterGetsNamespacesAndHearsOfMissingOwners(t *testing.T) {
	_, path := saved(t)
	Check(t, os.WriteFile(path, append([]byte("\ufeff"), bytes.ReplaceAll(Must(os.ReadFile(path))(t), []byte("\n"), []byte("\r\n"))...), 0o600))
	other := livetest.Start(t, server.Options{})
	result := Must(Restore(t.Context(), other.Cluster, path, Options{}))(t)
	owners := other.Get("yard", "child").GetOwnerReferences()
	if len(result.Orphans) != 1 || !strings.Contains(result.Orphans[0], "ConfigMap plan") || len(owners) != 1 || owners[0].UID != other.Get("yard", "parent").GetUID() {
		t.Errorf("got %+v, with the owners %v", result, owners)
	}
	if labels := Must(other.Kube.CoreV1().Namespaces().Get(t.Context(), "yard", metav1.GetOptions{}))(t).Labels; labels["tier"] != "gold" {
		t.Errorf("the namespace has %v", labels)
	}
}

func TestAFileThatIsCutAnywhereIsRefusedBeforeAnyWrite(t *testing.T) {
	c, path := saved(t)
	deleteCRD(c)
	whole := Must(os.ReadFile(path))(t)
	for length := range len(whole) - 1 {
		Check(t, os.WriteFile(path, whole[:length], 0o600))
		if _, err := Restore(t.Context(), c.Cluster, path, Options{}); err == nil {
			t.Fatalf("it took %d of %d bytes", length, len(whole))
		}
	}
	if crds := Must(c.Find(t.Context()))(t); len(crds) > 0 {
		t.Error("it wrote a CRD")
	}
}

func TestAFailedBackupLeavesTheOldFile(t *testing.T) {
	c, path := saved(t)
	old, crd := Must(os.ReadFile(path))(t), c.Current()
	crd.Spec.Names.Plural = "gone"
	if _, err := Save(t.Context(), c.Cluster, []*live.CRD{crd}, path, nil); err == nil || !bytes.Equal(old, Must(os.ReadFile(path))(t)) || len(Must(os.ReadDir(filepath.Dir(path)))(t)) != 1 {
		t.Errorf("got %v, and the folder changed", err)
	}
}

func TestAnInterruptionEndsABackupThatNobodyReads(t *testing.T) {
	c, _ := saved(t)
	ctx, interrupt := context.WithCancel(t.Context())
	stalled, out := io.Pipe()
	defer func() { _ = stalled.Close() }()
	go func() {
		_, _ = stalled.Read(make([]byte, 1))
		interrupt()
	}()
	if _, err := Write(ctx, c.Cluster, []*live.CRD{c.Current()}, out, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
