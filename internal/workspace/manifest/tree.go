package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"unicode/utf8"

	kubectlyaml "go.yaml.in/yaml/v2"
	yaml "go.yaml.in/yaml/v3"
)

// parseTree parses the text a second time, for positions only.
func (s *source) parseTree() *yaml.Node {
	if len(s.text) > MaxListBytes {
		return nil
	}
	if s.document.isJSON {
		return parseJSONTree(s.text)
	}
	var document yaml.Node
	if yaml.Unmarshal(s.text, &document) != nil || len(document.Content) == 0 {
		return nil
	}
	return document.Content[0]
}

// parseJSONTree exists because a YAML parser refuses some JSON: "\/", surrogate pairs, long keys.
func parseJSONTree(text []byte) *yaml.Node {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	top := &yaml.Node{}
	open := []*yaml.Node{top}
	for offset, line, column := 0, 1, 1; len(top.Content) == 0 || len(open) > 1; {
		start := len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n,:"))
		token, err := decoder.Token()
		if err != nil {
			return nil
		}
		passed := text[offset:start]
		if i := bytes.LastIndexAny(passed, "\r\n"); i >= 0 {
			line, column, passed = line+countLineEnds(passed), 1, passed[i+1:]
		}
		offset, column = start, column+utf8.RuneCount(passed)

		node, parent := &yaml.Node{Kind: yaml.ScalarNode, Line: line, Column: column}, open[len(open)-1]
		switch token {
		case json.Delim('}'), json.Delim(']'):
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			node.Kind, node.Style, open = yaml.MappingNode, yaml.FlowStyle, append(open, node)
		case json.Delim('['):
			node.Kind, node.Style, open = yaml.SequenceNode, yaml.FlowStyle, append(open, node)
		case nil:
			node.Value = "null"
		default:
			if _, isString := token.(string); isString {
				node.Style = yaml.DoubleQuotedStyle
			}
			node.Value = fmt.Sprint(token)
		}
		parent.Content = append(parent.Content, node)
	}
	return top.Content[0]
}

func resolveAlias(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func isPlain(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Style == 0 }

func isMergeKey(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!merge" }

// keyName gives a key as the server sees it: under YAML 1.1, on is "true" and 0x10 is "16".
func keyName(node *yaml.Node) (name string, ok bool) {
	node = resolveAlias(node)
	if node.Kind != yaml.ScalarNode {
		return "", false
	}
	if !isPlain(node) || !mayBeNoString(node.Value) {
		return node.Value, true
	}
	var value any
	if kubectlyaml.Unmarshal([]byte(node.Value), &value) != nil {
		return node.Value, true
	}
	switch value.(type) {
	case string, []any, map[any]any:
		return node.Value, true
	}
	name, err := convertKey(value)
	return name, err == nil
}

func mayBeNoString(plain string) bool {
	if plain == "" || strings.IndexByte("+-.0123456789", plain[0]) >= 0 {
		return true
	}
	switch strings.ToLower(plain) {
	case "y", "n", "yes", "no", "on", "off", "true", "false", "null", "~":
		return true
	}
	return false
}

// entry is a value and the node to point at for it: its key, or in a list the item itself.
type entry struct{ label, value *yaml.Node }

// index remembers look-ups, so that many findings in one large map or list do not each scan it.
type index struct {
	fields map[*yaml.Node]map[string]entry
	items  map[itemKey]map[string][]int
}

type itemKey struct {
	list  *yaml.Node
	field string
}

// fieldsOf applies merge keys in the order of kubectl's parser, where whatever comes later wins.
func (x *index) fieldsOf(node *yaml.Node) map[string]entry {
	node = resolveAlias(node)
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	if fields, known := x.fields[node]; known {
		return fields
	}
	if x.fields == nil {
		x.fields = map[*yaml.Node]map[string]entry{}
	}
	fields := make(map[string]entry, len(node.Content)/2)
	x.fields[node] = fields // before the merges, one of which may lead back here
	for i := 0; i+1 < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		switch {
		case !isMergeKey(key):
			if name, ok := keyName(key); ok {
				fields[name] = entry{key, value}
			}
		case value.Kind == yaml.SequenceNode:
			for j := len(value.Content) - 1; j >= 0; j-- {
				maps.Copy(fields, x.fieldsOf(value.Content[j]))
			}
		default:
			maps.Copy(fields, x.fieldsOf(value))
		}
	}
	return fields
}

// itemsWith finds the indexes of the items of a list whose field has a value; with no field, that are the value.
func (x *index) itemsWith(list *yaml.Node, field, value string) []int {
	byValue, known := x.items[itemKey{list, field}]
	if !known {
		byValue = map[string][]int{}
		for i, item := range list.Content {
			if scalar := x.scalarOf(item, field); scalar != nil {
				byValue[scalar.Value] = append(byValue[scalar.Value], i)
			}
		}
		if x.items == nil {
			x.items = map[itemKey]map[string][]int{}
		}
		x.items[itemKey{list, field}] = byValue
	}
	return byValue[value]
}

func (x *index) scalarOf(item *yaml.Node, field string) *yaml.Node {
	if field != "" {
		item = x.fieldsOf(item)[field].value
	}
	if item = resolveAlias(item); item == nil || item.Kind != yaml.ScalarNode {
		return nil
	}
	return item
}
