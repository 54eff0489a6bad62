package jsonschema

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/kube-openapi/pkg/validation/spec"

	. "github.com/crdkit/crdkit/internal/testkit"
)

func TestBuiltIn(t *testing.T) {
	j := newJudges(t, Options{BuiltIn: true})
	kinds, err := j.server.BuiltInKinds()
	Check(t, err)

	t.Run("served kinds compile", func(t *testing.T) {
		for kind := range kinds {
			j.compile(t, fileName(kind))
		}
		for _, name := range []string{"batch/cronjob_v1beta1.json", "v1/podlist_v1.json", "autoscaling/scale_v1.json"} {
			if _, err := os.Stat(filepath.Join(j.folder, name)); !errors.Is(err, fs.ErrNotExist) {
				t.Errorf("%s is not served: %v", name, err)
			}
		}
	})

	t.Run("verdicts", func(t *testing.T) {
		const pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: a}\nspec:\n containers:\n - name: a\n   image: a\n   "
		for text, valid := range map[string]bool{
			pod + "resources: {limits: {cpu: 0.5, memory: 1Gi}}":                   true,
			pod + "livenessProbe: {httpGet: {port: 80, httpHeaders: [{name: a}]}}": true,
			pod + "env: null":                  true,
			pod + "imagePullPolicy: ''":        true,
			pod + "imagePullPolicy: Sometimes": false,
			pod + "comand: [a]":                false,
			pod + "livenessProbe: {tcpSocket: {port: 80}, periodSeconds: 2147483648}":     false,
			"apiVersion: v1\nkind: Secret\nmetadata: {name: a}\ndata: {a: YQ==, b: [97]}": true,
			pod + "tty: 1": false,
			pod + "\nstatus: {phase: Odd, conditions: [{}]}":                                   true,
			pod + "\nstatus: {fase: Running}":                                                  false,
			"apiVersion: apps/v1\nkind: ControllerRevision\nmetadata: {name: a}\ndata: {a: 1}": true,
		} {
			j.expect(t, parse(t, text), valid)
		}
	})

	t.Run("recursive", func(t *testing.T) {
		crd := parse(t, read(t, "testdata/crd.yaml"))
		j.expect(t, crd, true)
		version := crd["spec"].(map[string]any)["versions"].([]any)[0].(map[string]any)
		version["schema"] = parse(t, "openAPIV3Schema: {type: object, properties: {a: {type: string, patern: a}}}")
		j.expect(t, crd, false)
	})

	t.Run("required fields", func(t *testing.T) {
		models, err := j.server.Models(slices.Collect(maps.Values(kinds))...)
		Check(t, err)
		var objects []any
		Check(t, yaml.Unmarshal([]byte(read(t, "testdata/required.yaml")), &objects))
		untested := maps.Clone(requiredFields)
		for _, object := range objects {
			object := object.(map[string]any)
			j.expect(t, object, true)
			root := spec.RefSchema(kinds[(&unstructured.Unstructured{Object: object}).GroupVersionKind()])
			visitModels(models, root, object, func(model string, fields map[string]any) {
				delete(untested, model)
				for _, name := range requiredFields[model] {
					value := fields[name]
					delete(fields, name)
					j.expect(t, object, false)
					fields[name] = value
				}
			})
		}
		if len(untested) > 0 {
			t.Errorf("no fixture uses %v", untested)
		}
	})
}

// visitModels calls visit for each part of value that a named model describes.
func visitModels(models map[string]*spec.Schema, s *spec.Schema, value any, visit func(string, map[string]any)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			visitModels(models, s.Items.Schema, item, visit)
		}
	case map[string]any:
		if name := referenced(s); name != "" {
			visit(name, value)
			for field, property := range models[name].Properties {
				visitModels(models, &property, value[field], visit)
			}
		}
	}
}
