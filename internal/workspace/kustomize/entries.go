package kustomize

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/crdkit/crdkit/internal/text/yamltext"
)

var (
	// stepKeys are a kustomization's keys, in the order in which kustomize acts on them.
	stepKeys = []string{
		"openapi", "resources", "bases", "configurations", "crds", "configMapGenerator", "secretGenerator",
		"helmCharts", "helmChartInflationGenerator", "generators", "components", "patchesStrategicMerge", "patches",
		"namespace", "namePrefix", "nameSuffix", "labels", "commonLabels", "commonAnnotations", "patchesJson6902",
		"replicas", "images", "imageTags", "replacements", "transformers", "validators", "vars", "sortOptions",
	}
	// folderKeys are those whose items may be folders with a kustomization.
	folderKeys = []string{"resources", "bases", "components", "generators", "transformers", "validators"}
	// sourceKeys are those that add objects, and change none.
	sourceKeys = []string{"resources", "bases", "configMapGenerator", "secretGenerator", "helmCharts", "helmChartInflationGenerator", "generators"}
	// pluginKeys are those whose items configure a plugin.
	pluginKeys = []string{"generators", "transformers", "validators"}
)

// kustomization is one kustomization file, taken apart into entries that can be left out one by one.
type kustomization struct {
	path string
	text []byte
	// fields is nil if the text is not a valid kustomization.
	fields  map[string]any
	entries []*entry
}

// entry is one item of one of a kustomization's lists, or one of its other fields.
type entry struct {
	owner *kustomization
	key   string
	// index is -1 for a field that is not a list.
	index int
	value any
	// leftOut is permanent, and hidden only during a trial build.
	leftOut, hidden bool
	// standIn is the path that kustomize is given in place of a chart or an address.
	standIn string
	// probe, during a trial build, is an item that kustomize is given just before this one.
	probe map[string]any
}

func parseKustomization(path string, text []byte) *kustomization {
	k := &kustomization{path: path, text: text}
	typed, ok := decode(text)
	if !ok || typed.CheckEmpty() != nil {
		return k
	}
	// Through the struct, each key has its usual spelling.
	if encoded, err := json.Marshal(typed); err != nil || json.Unmarshal(encoded, &k.fields) != nil {
		return k
	}
	for _, key := range stepKeys {
		items, isList := k.fields[key].([]any)
		for i, item := range items {
			k.entries = append(k.entries, &entry{owner: k, key: key, index: i, value: item})
		}
		if !isList && k.fields[key] != nil {
			k.entries = append(k.entries, &entry{owner: k, key: key, index: -1, value: k.fields[key]})
		}
	}
	return k
}

func decode(text []byte) (typed types.Kustomization, ok bool) {
	if typed.Unmarshal(text) != nil {
		return typed, false
	}
	head := types.Kustomization{TypeMeta: typed.TypeMeta}
	head.FixKustomization()
	return typed, len(head.EnforceFields()) == 0
}

// invalidEntry returns the first part that does not decode alone, or nil. Kustomize's error has no line.
func (k *kustomization) invalidEntry() *entry {
	var fields map[string]any
	if k.fields != nil || yaml.Unmarshal(k.text, &fields) != nil {
		return nil
	}
	decodes := func(key string, value any) bool {
		part := map[string]any{"kind": fields["kind"]}
		part[key] = value
		text, _ := json.Marshal(part) // it was JSON
		_, ok := decode(text)
		return ok
	}
	for _, key := range append([]string{"kind"}, slices.Sorted(maps.Keys(fields))...) {
		if decodes(key, fields[key]) {
			continue
		}
		e := &entry{owner: k, key: key, index: -1}
		if items, _ := fields[key].([]any); decodes(key, []any{}) {
			e.index = slices.IndexFunc(items, func(item any) bool { return !decodes(key, []any{item}) })
		}
		return e
	}
	return nil
}

func (k *kustomization) folder() string { return filepath.Dir(k.path) }

// marshal writes the kustomization without the entries that are left out or hidden.
func (k *kustomization) marshal(marks *marks) ([]byte, error) {
	if k.fields == nil {
		return k.text, nil
	}
	fields := maps.Clone(k.fields)
	for _, key := range stepKeys {
		delete(fields, key)
	}
	fields["resources"] = []any{} // kustomize refuses a kustomization with no fields
	for _, e := range k.entries {
		key, value := e.withStandIn()
		if e.isGenerator() {
			value = marks.inGenerator(k.path, value)
		}
		if items, _ := fields[key].([]any); e.probe != nil {
			fields[key] = append(items, e.probe)
		}
		switch items, _ := fields[key].([]any); {
		case e.leftOut || e.hidden:
		case e.index < 0:
			fields[key] = value
		default:
			fields[key] = append(items, value)
		}
	}
	return yamltext.Marshal(fields)
}

func (e *entry) text(key string) string {
	fields, _ := e.value.(map[string]any)
	text, _ := fields[key].(string)
	return text
}

// inline returns the YAML that is written in the entry, in place of a file's name.
func (e *entry) inline() string {
	text, _ := e.value.(string)
	mayBeInline := e.key == "patchesStrategicMerge" || slices.Contains(pluginKeys, e.key)
	if mayBeInline && (strings.Contains(text, ": ") || strings.ContainsAny(text, "{\n")) {
		return text
	}
	return e.text("patch")
}

func (e *entry) isPatch() bool { return strings.HasPrefix(e.key, "patches") }

func (e *entry) addsResources() bool {
	return e.key == "resources" || e.key == "bases" || e.key == "helmCharts"
}

// isGenerator reports whether the entry's files are data, which kustomize does not parse as YAML.
func (e *entry) isGenerator() bool {
	return e.key == "configMapGenerator" || e.key == "secretGenerator"
}

// paths returns the files, folders and URLs that the entry names, as they are written.
func (e *entry) paths() (paths []string) {
	name, isText := e.value.(string)
	switch {
	case e.standIn != "":
		return []string{e.standIn}
	case e.isGenerator():
		fields, _ := e.value.(map[string]any)
		sources, _ := fields["files"].([]any)
		envs, _ := fields["envs"].([]any)
		for _, source := range sources {
			text, _ := source.(string)
			paths = append(paths, text[strings.IndexByte(text, '=')+1:])
		}
		for _, env := range append(slices.Clip(envs), fields["env"]) {
			text, _ := env.(string)
			paths = append(paths, text)
		}
	case isText && e.index >= 0 && e.inline() == "":
		paths = []string{name}
	default:
		paths = []string{e.text("path")}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return path == "" })
}

func (e *entry) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(e.owner.folder(), path)
}
