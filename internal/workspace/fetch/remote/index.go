package remote

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"sigs.k8s.io/yaml"
)

// maxWholeIndex bounds an index that cannot be split. docs/limits.md states it.
const maxWholeIndex = 16 << 20

// index is a repository's index.yaml. Helm's reader is not used: it parses every chart, which
// takes tens of times the file's size in memory, and its package links a WebAssembly runtime.
type index struct {
	// parts holds, for each chart, an index's entries with only that chart. It is nil if the text cannot be split.
	parts map[string][]byte
	whole func() (map[string]json.RawMessage, error)
}

type indexEntry struct {
	chart.Metadata
	URLs   []string `json:"urls"`
	Digest string   `json:"digest"`
}

func newIndex(content []byte) *index {
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	return &index{parts: splitIndex(content), whole: sync.OnceValues(func() (map[string]json.RawMessage, error) { return parseIndex(content) })}
}

func (x *index) names() []string {
	if x.parts != nil {
		return slices.Collect(maps.Keys(x.parts))
	}
	whole, _ := x.whole() // entries has reported the error
	return slices.Collect(maps.Keys(whole))
}

// entries returns the versions of a chart, without those that Helm skips as invalid.
func (x *index) entries(name string) ([]indexEntry, error) {
	var charts map[string][]indexEntry
	// A part does not parse alone if it uses an anchor in another.
	if x.parts == nil || yaml.Unmarshal(x.parts[name], &charts) != nil {
		whole, err := x.whole()
		if err != nil {
			return nil, err
		}
		var entries []indexEntry
		if err := yaml.Unmarshal(whole[name], &entries); err != nil {
			return nil, err
		}
		charts = map[string][]indexEntry{name: entries}
	}
	return slices.DeleteFunc(charts[name], func(e indexEntry) bool {
		e.APIVersion, e.Dependencies = cmp.Or(e.APIVersion, chart.APIVersionV1), nil
		return e.Validate() != nil
	}), nil
}

func parseIndex(content []byte) (_ map[string]json.RawMessage, err error) {
	if !json.Valid(content) {
		if len(content) > maxWholeIndex {
			return nil, fmt.Errorf("it is not laid out as Helm writes it, and is larger than the limit of %d MiB for that", maxWholeIndex>>20)
		}
		if content, err = yaml.YAMLToJSON(content); err != nil {
			return nil, err
		}
	}
	var file struct {
		APIVersion string                     `json:"apiVersion"`
		Entries    map[string]json.RawMessage `json:"entries"`
	}
	if json.Unmarshal(content, &file) != nil || file.APIVersion == "" {
		return nil, errors.New("it is not the index of a chart repository")
	}
	return file.Entries, nil
}

// splitIndex cuts the block under "entries:" at each chart's name. It returns nil for any other layout.
func splitIndex(content []byte) map[string][]byte {
	const header = "\nentries:"
	_, block, ok := bytes.Cut(content, []byte(header))
	if !ok {
		return nil
	}
	var parts map[string][]byte
	var name string
	var start, end, nameIndent int
	for line := range bytes.Lines(block) {
		text := bytes.TrimLeft(line, " ")
		indent := len(line) - len(text)
		switch text = bytes.TrimSpace(text); {
		case len(text) == 0 || text[0] == '#':
		case end == 0, indent > 0 && indent < nameIndent:
			return nil
		case indent == 0:
			return parts
		case parts == nil || indent == nameIndent && text[0] != '-':
			var key map[string][]struct{}
			if yaml.Unmarshal(text, &key) != nil || len(key) != 1 {
				return nil
			}
			if parts == nil {
				parts = map[string][]byte{}
			}
			name, start, nameIndent = slices.Collect(maps.Keys(key))[0], end, indent
		}
		if end += len(line); parts != nil {
			parts[name] = block[start:end]
		}
	}
	return parts
}
