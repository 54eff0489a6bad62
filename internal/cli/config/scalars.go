package config

import (
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// sourceNode gives a source as a block mapping. Node.Encode parses the library's own
// output, so it is asked for flow style, where no string is a block. See useSafeStyles.
func sourceNode(source Source) (*yaml.Node, error) {
	var wrapper yaml.Node
	err := wrapper.Encode(struct {
		Source Source `yaml:"source,flow"`
	}{source})
	if err != nil {
		return nil, err
	}
	eachNode(&wrapper, func(node *yaml.Node) {
		if node.Style != yaml.DoubleQuotedStyle || strings.Contains(node.Value, "\n") {
			node.Style = 0
		}
	})
	return wrapper.Content[1], nil
}

// useSafeStyles avoids the block strings that the library writes wrongly: those that
// start with white space, and folded ones with several lines.
func useSafeStyles(document *yaml.Node) {
	eachNode(document, func(node *yaml.Node) {
		switch text := node.Value; {
		case strings.Contains(text, "\n") && strings.TrimLeftFunc(text, unicode.IsSpace) != text, strings.ContainsAny(text, "\u2028\u2029"):
			node.Style = yaml.DoubleQuotedStyle
		case node.Style == yaml.FoldedStyle && strings.Contains(strings.TrimSuffix(text, "\n"), "\n"):
			node.Style = yaml.LiteralStyle
		}
	})
}

func eachNode(node *yaml.Node, visit func(*yaml.Node)) {
	visit(node)
	for _, child := range node.Content {
		eachNode(child, visit)
	}
}
