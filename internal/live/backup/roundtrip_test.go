package backup

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/dynamic"
	"pgregory.net/rapid"

	"github.com/crdkit/crdkit/internal/live"
	"github.com/crdkit/crdkit/internal/live/livetest"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/text/yamltext/yamltest"
	"github.com/crdkit/crdkit/server"
)

const (
	withSubresource = "{status: {}}"
	noSubresource   = "{}"
	anyObject       = "{type: object, x-kubernetes-preserve-unknown-fields: true}"
)

// pots is a cluster with a CRD whose spec holds anything.
type pots struct {
	livetest.Cluster
	dynamic.ResourceInterface
	crd *live.CRD
}

func startPots(t *testing.T, subresources, statusSchema string) pots {
	c := livetest.Start(t, server.Options{})
	c.Apply(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pots.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {plural: pots, kind: Pot}
  versions:
  - {name: v1, served: true, storage: true, subresources: %s, schema: {openAPIV3Schema: {type: object, properties: {spec: %s, status: %s}}}}`,
		subresources, anyObject, statusSchema)
	crd := Must(c.Find(t.Context(), "pots.example.com"))(t)[0]
	return pots{c, c.Resource(crd, "v1"), crd}
}

func newPot(name string, spec any) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Pot", "metadata": map[string]any{"name": name}, "spec": spec}}
}

func (p pots) get(name string) *unstructured.Unstructured {
	p.T.Helper()
	return Must(p.ResourceInterface.Get(p.T.Context(), name, metav1.GetOptions{}))(p.T)
}

func (p pots) save() string {
	p.T.Helper()
	path := filepath.Join(p.T.TempDir(), "backup.yaml")
	Must(Save(p.T.Context(), p.Cluster.Cluster, []*live.CRD{p.crd}, path, nil))(p.T)
	return path
}

func (p pots) deleteAll() {
	p.T.Helper()
	Check(p.T, p.DeleteCollection(p.T.Context(), metav1.DeleteOptions{}, metav1.ListOptions{}))
}

func (p pots) restore(path string, options Options) {
	p.T.Helper()
	if result, err := Restore(p.T.Context(), p.Cluster.Cluster, path, options); err != nil || len(result.Failures) > 0 {
		p.T.Fatal(err, result)
	}
}

// contents is each object's annotations, spec and status, as JSON.
func (p pots) contents() map[string]string {
	p.T.Helper()
	all := map[string]string{}
	for _, pot := range Must(p.List(p.T.Context(), metav1.ListOptions{}))(p.T).Items {
		all[pot.GetName()] = string(Must(json.Marshal([]any{pot.GetAnnotations(), pot.Object["spec"], pot.Object["status"]}))(p.T))
	}
	return all
}

func TestAnyJSONComesBackFromAServer(t *testing.T) {
	t.Parallel()
	p := startPots(t, withSubresource, anyObject)
	const count = 100
	for seed := range count {
		text := yamltest.Strings[seed%len(yamltest.Strings)]
		pot := newPot(fmt.Sprint("pot", seed), map[string]any{"any": yamltest.Object().Example(seed), "one": map[string]any{text: text}})
		pot.SetAnnotations(map[string]string{"note": text})
		pot = Must(p.Create(t.Context(), pot, metav1.CreateOptions{}))(t)
		pot.Object["status"] = map[string]any{"any": yamltest.Object().Example(count + seed), "last": "line\n" + text}
		Must(p.UpdateStatus(t.Context(), pot, metav1.UpdateOptions{}))(t)
	}
	before, path := p.contents(), p.save()
	p.deleteAll()
	p.restore(path, Options{})
	if diff := cmp.Diff(before, p.contents()); diff != "" || len(before) != count {
		t.Fatal(len(before), diff)
	}
}

func TestAnyJSONComesBackFromTheFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var pot map[string]any
		Check(t, utiljson.Unmarshal(Must(newPot("a", yamltest.Object().Draw(t, "spec")).MarshalJSON())(t), &pot))
		var file bytes.Buffer
		writer := fileWriter{out: bufio.NewWriter(&file)}
		Check(t, writer.write(&unstructured.Unstructured{Object: pot}))
		Check(t, writer.close())
		var read []string
		err := splitDocuments("backup.yaml", bufio.NewReader(&file), func(d document) bool {
			read = append(read, string(Must(json.Marshal(Must(d.decode())(t).Object))(t)))
			return true
		})
		if diff := cmp.Diff([]string{string(Must(json.Marshal(pot))(t))}, read); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}
