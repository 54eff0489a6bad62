package manifest

import (
	"regexp"
	"slices"
	"strings"
)

// StandIn takes the place of an encrypted string. It is valid as base64, as a name and as a label.
const StandIn = "sops"

var encryptedValue = regexp.MustCompile(`^ENC\[\w+,data:[^\]]*,type:(\w+)\]$`)

func isEncrypted(value any) bool {
	text, _ := value.(string)
	return strings.HasPrefix(text, "ENC[") && encryptedValue.MatchString(text)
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
		// SOPS writes a comment in a list as an item.
		v = slices.DeleteFunc(v, func(item any) bool { return encryptedType(item) == "comment" })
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
