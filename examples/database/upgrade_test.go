package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/live"
	"github.com/crdkit/crdkit/internal/live/livetest"
	"github.com/crdkit/crdkit/internal/live/migrate"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
)

const (
	crdName = "databases.data.example.com"
	crdPath = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" + crdName
)

func TestV1alpha1IsRetiredWhileWritersRun(t *testing.T) {
	t.Parallel()
	store, address := livetest.Etcd(t)
	c := livetest.Cluster{Cluster: Must(live.Connect(deployOn(t, server.Options{Etcd: address}).config))(t), T: t}
	apply := func(manager, version, name, engineField, label string) error {
		resource := c.Dynamic.Resource(schema.GroupVersionResource{Group: "data.example.com", Version: version, Resource: "databases"})
		_, err := resource.Namespace("default").Apply(t.Context(), name, &unstructured.Unstructured{Object: map[string]any{
			"apiVersion": "data.example.com/" + version, "kind": "Database", "spec": map[string]any{engineField: "redis"},
			"metadata": map[string]any{"name": name, "labels": map[string]any{manager: label}},
		}}, metav1.ApplyOptions{FieldManager: manager})
		return err
	}
	migrateAfter := func(patch string) migrate.Result {
		c.Patch(crdPath, patch)
		return Must(migrate.Run(t.Context(), c.Cluster, Must(c.Find(t.Context(), crdName))(t)[0], migrate.Options{
			Workers: 4, Failed: func(object string, err error) { t.Errorf("%s: %v", object, err) },
		}))(t)
	}
	const count = 12
	expectStored := func(version string) {
		t.Helper()
		pairs := Must(store.Get(t.Context(), "/registry/data.example.com/databases/", clientv3.WithPrefix()))(t).Kvs
		for _, pair := range pairs {
			if !strings.HasPrefix(string(pair.Value), `{"apiVersion":"data.example.com/`+version+`"`) || len(pairs) != count {
				t.Fatalf("one of %d is stored as %.60s", len(pairs), pair.Value)
			}
		}
		if stored := Must(c.Find(t.Context(), crdName))(t)[0].Status.StoredVersions; len(pairs) == 0 || !slices.Equal(stored, []string{version}) {
			t.Fatalf("storedVersions is %v, for %d objects", stored, len(pairs))
		}
	}
	const storage = "[{op: replace, path: /spec/versions/0/storage, value: %t}, {op: replace, path: /spec/versions/1/storage, value: %t}]"

	migrateAfter(fmt.Sprintf(storage, false, true))
	for i := range count {
		Eventually(t, "an old client's write is converted", func() error { return apply("old", "v1alpha1", fmt.Sprint("db", i), "dbEngine", "yes") })
	}
	expectStored("v1alpha1")

	writing, stop := context.WithCancel(t.Context())
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop()
	for i := range 2 {
		writers.Go(func() {
			for round := 0; writing.Err() == nil; round++ {
				if err := apply("new", "v1", fmt.Sprint("db", i), "engine", fmt.Sprint("round", round)); err != nil {
					t.Errorf("a writer got %v", err)
				}
				time.Sleep(50 * time.Millisecond)
			}
		})
	}

	migrateAfter(fmt.Sprintf(storage, true, false))
	expectStored("v1")
	if result := migrateAfter("[{op: replace, path: /spec/versions/1/served, value: false}]"); !slices.Equal(result.Droppable, []string{"v1alpha1"}) {
		t.Fatalf("got %+v", result)
	}
	c.Patch(crdPath, "[{op: remove, path: /spec/versions/1}]")
	for i := range count {
		Check(t, apply("later", "v1", fmt.Sprint("db", i), "engine", "yes"))
	}
	for _, object := range Must(c.Resource(Must(c.Find(t.Context(), crdName))(t)[0], "v1").List(t.Context(), metav1.ListOptions{}))(t).Items {
		if strings.Contains(fmt.Sprint(object.Object), "v1alpha1") || object.GetLabels()["old"] != "yes" {
			t.Errorf("it is %v", object)
		}
	}
}
