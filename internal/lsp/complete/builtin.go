package complete

import (
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"slices"
	"sync"

	"k8s.io/kube-openapi/pkg/validation/spec"

	"github.com/crdkit/crdkit/check"
	"github.com/crdkit/crdkit/internal/crd/jsonschema"
	"github.com/crdkit/crdkit/internal/lsp/project"
	"github.com/crdkit/crdkit/internal/release"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace/files"
)

// builtIns are the kinds that Kubernetes itself serves. The zero value knows none.
type builtIns struct {
	// kinds are in the order of preference, and names holds the name of each one's model.
	kinds  []gvk
	names  map[gvk]string
	models map[string]*spec.Schema
	// converted holds the keywords of the models that have been used.
	converted sync.Map
}

// loaded holds the built-in kinds for the last settings that were good. Projects share it, since a process behaves as one release.
var loaded struct {
	sync.Mutex
	settings release.Settings
	builtIns *builtIns
}

// builtInsOf leaves it to the diagnostics to report bad settings.
func builtInsOf(p *project.Project) *builtIns {
	options, err := check.LoadOptions(files.AsFS(p.Files), check.Options{})
	settings := release.Settings{Version: options.KubernetesVersion, FeatureGates: options.FeatureGates, RuntimeConfig: options.RuntimeConfig}
	loaded.Lock()
	defer loaded.Unlock()
	if err == nil && (loaded.builtIns == nil || !reflect.DeepEqual(settings, loaded.settings)) {
		if b, err := loadBuiltIns(settings); err == nil {
			loaded.settings, loaded.builtIns = settings, b
		}
	}
	return cmp.Or(loaded.builtIns, new(builtIns))
}

func loadBuiltIns(settings release.Settings) (*builtIns, error) {
	server, err := dryrun.New(settings)
	if err != nil {
		return nil, err
	}
	names, err := server.BuiltInKinds()
	if err != nil {
		return nil, err
	}
	models, err := server.Models(slices.Collect(maps.Values(names))...)
	if err != nil {
		return nil, err
	}
	return &builtIns{kinds: slices.SortedFunc(maps.Keys(names), byPreference), names: names, models: models}, nil
}

// model returns the model of a name or a reference, or nil.
func (b *builtIns) model(ref string) keywords {
	name := path.Base(ref)
	if known, ok := b.converted.Load(name); ok {
		return mapOf(known)
	}
	var model keywords
	if text, err := json.Marshal(b.models[name]); err != nil || json.Unmarshal(text, &model) != nil || model == nil {
		return nil
	}
	for _, field := range jsonschema.RequiredFields(name) {
		model["required"] = append(listOf(model["required"]), field)
	}
	// Upstream gives Go's zero value as the default of each field that is no pointer.
	for _, field := range mapOf(model["properties"]) {
		if slices.Contains([]string{`""`, "0", "false", "{}"}, asJSON(mapOf(field)["default"])) {
			delete(mapOf(field), "default")
		}
	}
	b.converted.Store(name, model)
	return model
}
