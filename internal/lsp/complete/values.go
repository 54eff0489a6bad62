package complete

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// chartFiles turns the files of an app.Chart into the schema of its values.
type chartFiles struct {
	app.Chart
	secrets *report.Secrets
}

type metadata struct {
	Name, Description string
	Dependencies      []struct{ Name, Alias string }
}

func chartMetadata(text []byte) (m metadata) {
	_ = yaml.Unmarshal(text, &m) // the diagnostics report it
	return m
}

// schema returns that of the chart whose files' names start with prefix. Its values lie under keys.
func (c chartFiles) schema(prefix string, keys []string) schema {
	var declared keywords
	_ = json.Unmarshal(manifest.DecodeText(c.Files[prefix+"values.schema.json"]), &declared) // the diagnostics report it
	c.hideDefaults(declared, keys)
	defaults := c.readValues(manifest.DecodeText(c.Files[prefix+"values.yaml"]), keys)
	// values.yaml comes first for its defaults, which are the ones that Helm uses, and last for its types, which are guesses.
	s := slices.Concat(newSchema(defaults.values, nil), newSchema(declared, func(ref string) keywords { return follow(declared, ref) }), newSchema(defaults.types, nil))

	dependencies := chartMetadata(c.Files[prefix+manifest.ChartFile]).Dependencies
	subcharts := keywords{}
	for _, name := range sortedKeys(c.Files) {
		rest, isBelow := strings.CutPrefix(name, prefix+"charts/")
		if folder, file, _ := strings.Cut(rest, "/"); isBelow && file == manifest.ChartFile {
			subchart := chartMetadata(c.Files[name])
			var names []string
			for _, dependency := range dependencies {
				if dependency.Name == subchart.Name {
					names = append(names, cmp.Or(dependency.Alias, dependency.Name))
				}
			}
			if names == nil {
				names = []string{subchart.Name}
			}
			for _, key := range names {
				subcharts[key] = keywords{"type": "object", "description": subchart.Description, nested: func() schema {
					return c.schema(prefix+"charts/"+folder+"/", append(slices.Clip(keys), key))
				}}
			}
		}
	}
	return s.with(part{keywords: keywords{"properties": subcharts}})
}

// follow resolves a reference within one document. Others would need the network.
func follow(root keywords, ref string) keywords {
	pointer, isLocal := strings.CutPrefix(ref, "#")
	if !isLocal {
		return nil
	}
	for _, s := range pointerSteps(pointer) {
		root = mapOf(root[s.key])
	}
	return root
}

// maxDefaultLength keeps certificates, scripts and whole configuration files out of a hover.
const maxDefaultLength = 120

// mayShow reports whether a default is short, and no secret.
func (c chartFiles) mayShow(keys []string, value any) bool {
	text := plain(value)
	if _, isBool := value.(bool); isBool || text == "" || text == "{}" || text == "[]" {
		return true
	}
	return isScalar(value) && len(text) <= maxDefaultLength && !strings.Contains(text, "\n") &&
		!c.MayBeSecret(keys, text) && !c.secrets.HasWord(text) && c.secrets.Hide(text, report.WordLength) == text
}

// hideDefaults takes those that may not be shown out of a JSON Schema.
func (c chartFiles) hideDefaults(value any, keys []string) {
	for _, item := range listOf(value) {
		c.hideDefaults(item, keys)
	}
	k := mapOf(value)
	if byDefault, ok := k["default"]; ok && !c.mayShow(keys, byDefault) {
		delete(k, "default")
	}
	for name, below := range k {
		if name != "properties" && name != "definitions" && name != "$defs" {
			c.hideDefaults(below, keys)
			continue
		}
		for key, field := range mapOf(below) {
			c.hideDefaults(field, append(slices.Clip(keys), key))
		}
	}
}
