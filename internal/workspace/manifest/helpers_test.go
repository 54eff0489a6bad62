package manifest

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"

	. "github.com/crdkit/crdkit/internal/testkit"
	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
)

const (
	configMap     = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: tea\n"
	secret        = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: key\n"
	jsonNamespace = `{"apiVersion":"v1","kind":"Namespace","metadata":{"name":"shop"}}`
)

func objectsOf(t T, files ...*File) []*Object {
	t.Helper()
	var objects []*Object
	for _, file := range files {
		for _, d := range Must(file.Documents())(t) {
			objects = append(objects, d.Objects()...)
		}
	}
	return objects
}

// read takes text as standard input.
func read(t T, text string) []*Object {
	t.Helper()
	return objectsOf(t, &File{Path: "-", Size: int64(len(text)), buffered: []byte(text), named: true})
}

func readOne(t T, text string) *Object {
	t.Helper()
	objects := read(t, text)
	if len(objects) != 1 {
		t.Fatalf("want one object, got %q", summarize(objects))
	}
	return objects[0]
}

// summarize writes each object as "line Kind/name", then its findings as "rule(field)@line".
func summarize(objects []*Object) string {
	var all []string
	for _, o := range objects {
		summary := fmt.Sprintf("%d %s/%s", o.Line, o.Kind, o.Name)
		if o.Skip != "" {
			summary += " skipped"
		}
		for _, f := range o.Findings {
			summary += fmt.Sprintf(" %s(%s)@%d", f.Rule, f.Field, f.Line)
		}
		all = append(all, summary)
	}
	return strings.Join(all, "; ")
}

func contents(objects []*Object) []map[string]any {
	var all []map[string]any
	for _, o := range objects {
		all = append(all, o.Content)
	}
	return all
}

// sentByKubectl decodes text with kubectl's own code, and gives the objects as the server reads them.
func sentByKubectl(text string) ([]map[string]any, error) {
	var sent []map[string]any
	var send func(runtime.Object) error
	send = func(o runtime.Object) error {
		if list := o.(runtime.Unstructured); list.IsList() {
			return list.EachListItem(send)
		}
		body, err := json.Marshal(o)
		if err != nil {
			return err
		}
		sent = append(sent, nil)
		return utiljson.Unmarshal(body, &sent[len(sent)-1])
	}
	for decoder := utilyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096); ; {
		var raw runtime.RawExtension
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return sent, nil
		} else if err != nil {
			return nil, err
		}
		if body := bytes.TrimSpace(raw.Raw); len(body) == 0 || string(body) == "null" {
			continue
		}
		o, _, err := unstructured.UnstructuredJSONScheme.Decode(raw.Raw, nil, nil)
		if err == nil {
			err = send(o)
		}
		if err != nil {
			return nil, err
		}
	}
}
