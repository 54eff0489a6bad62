package complete

import (
	"iter"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/crdkit/crdkit/internal/lsp/cursor"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/kustomize"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

const (
	kustomizeGroup    = "kustomize.config.k8s.io"
	kustomizationKind = types.KustomizationKind
)

func isKustomization(name string) bool { return slices.Contains(kustomize.FileNames, name) }

// kustomizationEntries yields the items of some lists, with their folder, from the kustomizations
// that may name the file. kustomize lets only those in its folder or above do so.
func (r *request) kustomizationEntries(lists ...string) iter.Seq2[string, *cursor.Node] {
	return func(yield func(string, *cursor.Node) bool) {
		for below, folder := r.path, filepath.Dir(r.path); folder != below && files.Within(r.project.Root, folder); below, folder = folder, filepath.Dir(folder) {
			for _, name := range kustomize.FileNames {
				text, err := files.Read(r.project.Files, filepath.Join(folder, name))
				if err != nil {
					continue
				}
				for _, document := range cursor.Documents(manifest.DecodeText(text)) {
					for _, list := range lists {
						for _, entry := range children(document.Get(list)) {
							if !yield(folder, entry) {
								return
							}
						}
					}
				}
			}
		}
	}
}

// kustomizationSchema comes from kustomize's Go types, so it has no descriptions.
var kustomizationSchema = sync.OnceValue(func() schema {
	root := keywordsOfType(reflect.TypeFor[types.Kustomization]())
	fields := mapOf(root["properties"])
	mapOf(fields["apiVersion"])["enum"] = []any{types.KustomizationVersion, types.ComponentVersion}
	mapOf(fields["kind"])["enum"] = []any{types.KustomizationKind, types.ComponentKind}
	return newSchema(root, nil)
})

// keywordsOfType describes how encoding/json reads a type that does not hold itself.
func keywordsOfType(t reflect.Type) keywords {
	switch t.Kind() {
	case reflect.Pointer:
		return keywordsOfType(t.Elem())
	case reflect.String:
		return keywords{"type": "string"}
	case reflect.Bool:
		return keywords{"type": "boolean"}
	case reflect.Int, reflect.Int64:
		return keywords{"type": "integer"}
	case reflect.Slice:
		return keywords{"type": "array", "items": keywordsOfType(t.Elem())}
	case reflect.Map:
		return keywords{"type": "object", "additionalProperties": keywordsOfType(t.Elem())}
	case reflect.Struct:
		fields := keywords{}
		for field := range t.Fields() {
			switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
			case field.Anonymous && name == "":
				maps.Copy(fields, mapOf(keywordsOfType(field.Type)["properties"]))
			case name != "" && name != "-":
				fields[name] = keywordsOfType(field.Type)
			}
		}
		return keywords{"type": "object", "properties": fields}
	}
	return keywords{}
}
