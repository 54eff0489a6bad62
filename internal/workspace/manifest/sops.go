package manifest

import (
	"slices"
	"strings"

	yaml "go.yaml.in/yaml/v3"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// StandIn takes the place of an encrypted string. It is valid as base64, as a name and as a label.
const StandIn = "sops"

var encryptedValue = lazyregexp.New(`^ENC\[\w+,data:[^\]]*,type:(\w+)\]$`)

func isEncrypted(value any) bool {
	text, _ := value.(string)
	return strings.HasPrefix(text, "ENC[") && encryptedValue().MatchString(text)
}

// removeSOPSMetadata knows the metadata by its encrypted checksum; a resource may have a sops field of its own.
func removeSOPSMetadata(content map[string]any) bool {
	metadata, _ := content["sops"].(map[string]any)
	if !isEncrypted(metadata["mac"]) {
		return false
	}
	delete(content, "sops")
	return true
}

func isFullyEncrypted(content map[string]any) bool {
	return isEncrypted(content["apiVersion"]) || isEncrypted(content["kind"])
}

func (o *Object) replaceEncryptedValues() {
	o.withStandIns(o.Content, nil)
	slices.Sort(o.Encrypted)
	identity := outlineOfContent(o.Content)
	o.Namespace, o.Name = identity.namespace, identity.name
}

func (o *Object) withStandIns(value any, steps []string) any {
	switch v := value.(type) {
	case map[string]any:
		for key, item := range v {
			v[key] = o.withStandIns(item, append(steps, "."+key))
		}
	case []any:
		v = withoutCommentItems(v)
		for i, item := range v {
			v[i] = o.withStandIns(item, append(steps, indexStep(i)))
		}
		return v
	case string:
		if declared := encryptedType(v); declared != "" {
			o.Encrypted = append(o.Encrypted, joinSteps(steps))
			return standInFor(declared)
		}
	}
	return value
}

// withoutCommentItems undoes how SOPS writes a comment in a list: as an item.
func withoutCommentItems(items []any) []any {
	return slices.DeleteFunc(items, func(item any) bool { return encryptedType(item) == "comment" })
}

// removeCommentItems keeps the positions of list items in step with the content.
func removeCommentItems(node *yaml.Node) {
	if node == nil {
		return
	}
	if node.Kind == yaml.SequenceNode {
		node.Content = slices.DeleteFunc(node.Content, func(item *yaml.Node) bool { return encryptedType(item.Value) == "comment" })
	}
	for _, child := range node.Content {
		removeCommentItems(child)
	}
}

func encryptedType(value any) string {
	if text, _ := value.(string); isEncrypted(text) {
		return text[strings.LastIndexByte(text, ':')+1 : len(text)-1]
	}
	return ""
}

func standInFor(declared string) any {
	switch declared {
	case "int":
		return int64(1)
	case "float":
		return 1.5
	case "bool":
		return false
	case "time":
		return "2000-01-01T00:00:00Z"
	}
	return StandIn
}
