package complete

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/crdkit/crdkit/internal/report"
)

// inferred is what a values.yaml says of a value, as two schemas: one of descriptions and defaults, and one of types.
type inferred struct{ values, types keywords }

type valuesReader struct {
	chartFiles
	lines []string
	// anchored holds what each anchor stands for, so that aliases cost nothing.
	anchored map[*yaml.Node]inferred
}

func (c chartFiles) readValues(text []byte, keys []string) inferred {
	var document yaml.Node
	if yaml.Unmarshal(text, &document) != nil || len(document.Content) == 0 {
		return inferred{} // the diagnostics report it
	}
	return valuesReader{c, strings.Split(string(text), "\n"), map[*yaml.Node]inferred{}}.read(document.Content[0], keys)
}

func (r valuesReader) read(node *yaml.Node, keys []string) inferred {
	found := inferred{keywords{}, keywords{"type": jsonType(node)}}
	var value any
	switch {
	case node.Kind == yaml.AliasNode && node.Alias.Kind == yaml.ScalarNode:
		return r.read(node.Alias, keys)
	case node.Kind == yaml.AliasNode:
		target := r.anchored[node.Alias]
		return inferred{keywords{"allOf": []any{target.values}}, target.types}
	case len(node.Content) == 0:
		if node.Decode(&value) == nil && r.mayShow(keys, value) {
			found.values["default"] = value
		}
	case node.Kind == yaml.SequenceNode:
		// An item shows which fields there are, but its values are no defaults.
		for _, item := range slices.Backward(node.Content) {
			found.types["items"] = r.read(item, keys).types
		}
	default:
		r.readFields(node, keys, found)
	}
	if node.Anchor != "" {
		r.anchored[node] = found
	}
	return found
}

func (r valuesReader) readFields(mapping *yaml.Node, keys []string, into inferred) {
	values, types := keywords{}, keywords{}
	into.values["properties"], into.types["properties"] = values, types
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := pair[0]
		field := r.read(pair[1], append(slices.Clip(keys), key.Value))
		if key.Tag == "!!merge" {
			into.values["allOf"], into.types["allOf"] = []any{field.values}, []any{field.types}
			continue
		}
		comment := r.commentAbove(key)
		if comment == "" {
			comment = strings.TrimLeft(key.LineComment+pair[1].LineComment, "# -")
		}
		field.values["description"] = r.secrets.Hide(comment, report.WordLength)
		values[key.Value], types[key.Value] = field.values, field.types
	}
}

func jsonType(node *yaml.Node) string {
	return map[string]string{"!!map": "object", "!!seq": "array", "!!str": "string", "!!bool": "boolean", "!!int": "integer", "!!float": "number"}[node.ShortTag()]
}

// commentAbove returns the comment that ends on the line above a key. The parser's own
// idea of it takes in the commented-out examples of the key before.
func (r valuesReader) commentAbove(key *yaml.Node) string {
	var lines []string
	for i := min(key.Line, len(r.lines)) - 2; i >= 0; i-- {
		line := strings.TrimLeft(r.lines[i], " ")
		if !strings.HasPrefix(line, "#") || len(r.lines[i])-len(line) != key.Column-1 {
			break
		}
		line = strings.TrimSpace(strings.TrimLeft(line, "#"))
		// helm-docs starts a description with "--", and Bitnami's tool with "@param NAME".
		if rest, ok := strings.CutPrefix(line, "-- "); ok {
			lines = append(lines, rest)
			break
		} else if rest, ok := strings.CutPrefix(line, "@param "); ok {
			_, rest, _ = strings.Cut(rest, " ")
			lines = append(lines, rest)
			break
		} else if !strings.HasPrefix(line, "@") {
			lines = append(lines, line)
		}
	}
	slices.Reverse(lines)
	return strings.TrimSpace(strings.Join(lines, "\n"))
}
