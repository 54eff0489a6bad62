package fastpath

import "unicode/utf8"

// HasPlainMetadata is true only if a custom resource's metadata would come back
// unchanged from upstream's round trip through JSON and metav1.ObjectMeta.
func HasPlainMetadata(object map[string]any) bool {
	metadata, _ := object["metadata"].(map[string]any)
	for name, value := range metadata {
		switch name {
		case "name", "namespace":
			if value == "" || !isText(value) {
				return false
			}
		case "labels", "annotations":
			entries, _ := value.(map[string]any)
			for key, entry := range entries {
				if !utf8.ValidString(key) || !isText(entry) {
					return false
				}
			}
			if len(entries) == 0 {
				return false
			}
		default:
			return false
		}
	}
	return metadata != nil
}

func isText(value any) bool {
	text, ok := value.(string)
	return ok && utf8.ValidString(text)
}
