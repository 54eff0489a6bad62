package lint

import (
	"cmp"
	"math"
	"regexp/syntax"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"
)

// anyKey stands for a key or value of the user's choosing.
const anyKey = "anything"

// objectWithValue builds a small object that has a value at n, and gives the value's path in it.
func objectWithValue(n *node, value any) (object any, path string) {
	for ; n.parent != nil; n = n.parent {
		if n == n.parent.items {
			list := sampleList(n, max(1, ptr.Deref(n.parent.MinItems, 0)))
			list[0] = value
			value, path = list, "[0]"+path
		} else {
			key := cmp.Or(n.name, anyKey)
			value, path = sampleWithField(n.parent, key, value), "."+key+path
		}
	}
	return value, strings.TrimPrefix(path, ".")
}

// sampleWithField is a sample of an object, with the given field set.
func sampleWithField(n *node, key string, value any) map[string]any {
	object := sampleObject(n, key)
	object[key] = value
	return object
}

// sample is a small value that is likely to be valid. It takes no account of CEL rules.
func sample(n *node) any {
	switch {
	case len(n.Enum) > 0 && n.Type != "object":
		return valueOf(n.Enum[0])
	case n.Type == "object":
		return sampleObject(n, "")
	case n.Default != nil:
		return valueOf(*n.Default)
	case n.Type == "array" && n.items != nil:
		return sampleList(n.items, ptr.Deref(n.MinItems, 0))
	case n.Type == "boolean":
		return true
	case n.Type == "integer" || n.Type == "number" || n.XIntOrString:
		return sampleNumber(n)
	}
	return sampleString(n)
}

// sampleObject has the required fields. Of alternatives it takes the one that has the wanted field, or the first.
func sampleObject(n *node, wanted string) map[string]any {
	names := slices.Clone(n.Required)
	for _, choices := range [][]schema{n.OneOf, n.AnyOf} {
		if len(choices) > 0 {
			chosen := slices.IndexFunc(choices, func(s schema) bool { return slices.Contains(s.Required, wanted) })
			names = append(names, choices[max(chosen, 0)].Required...)
		}
	}
	object := map[string]any{}
	for _, name := range names {
		if field := cmp.Or(n.property(name), n.values); field != nil && field.Default == nil {
			object[name] = sample(field)
		}
	}
	if ptr.Deref(n.MinProperties, 0) > int64(len(object)) && wanted == "" {
		if fields := n.children; len(fields) > 0 {
			object[cmp.Or(fields[0].name, anyKey)] = sample(fields[0])
		}
	}
	if n.XEmbeddedResource {
		object["apiVersion"], object["kind"] = "example.com/v1", "Example"
	}
	return object
}

// sampleList stops once a list is too long for a proof, so nested minimums cannot multiply.
func sampleList(items *node, count int64) []any {
	if count <= 0 {
		return []any{}
	}
	item := sample(items)
	text, _ := json.Marshal(item) // It is made of JSON values.
	return slices.Repeat([]any{item}, int(min(count, int64(maxProofBytes/(len(text)+1)+1))))
}

func sampleNumber(n *node) float64 {
	value := 1.0
	if n.Minimum != nil && value <= *n.Minimum {
		if value = math.Ceil(*n.Minimum); n.ExclusiveMinimum {
			value++
		}
	}
	if n.Maximum != nil && value >= *n.Maximum {
		if value = math.Floor(*n.Maximum); n.ExclusiveMaximum {
			value--
		}
	}
	return value
}

var formatSamples = map[string]string{
	"byte": "YQ==", "cidr": "192.0.2.0/24", "date": "2000-01-01", "date-time": "2000-01-01T00:00:00Z", "duration": "1s",
	"email": "a@example.com", "ipv4": "192.0.2.1", "ipv6": "2001:db8::1", "uri": "https://example.com",
	"uuid": "00000000-0000-4000-8000-000000000000",
}

func sampleString(n *node) string {
	if text, ok := formatSamples[n.Format]; ok {
		return text
	}
	text := "a"
	if pattern, err := syntax.Parse(n.Pattern, syntax.Perl); err == nil && n.Pattern != "" {
		text = shortMatch(pattern.Simplify())
	}
	return text + strings.Repeat("a", max(0, int(min(ptr.Deref(n.MinLength, 0), maxProofBytes))-len(text)))
}

func shortMatch(pattern *syntax.Regexp) string {
	switch pattern.Op {
	case syntax.OpLiteral:
		return string(pattern.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "a"
	case syntax.OpCharClass:
		for _, preferred := range "a1A" {
			for span := range slices.Chunk(pattern.Rune, 2) {
				if span[0] <= preferred && preferred <= span[1] {
					return string(preferred)
				}
			}
		}
		return string(pattern.Rune[:min(1, len(pattern.Rune))])
	case syntax.OpCapture, syntax.OpPlus, syntax.OpAlternate:
		return shortMatch(pattern.Sub[0])
	case syntax.OpConcat:
		var text strings.Builder
		for _, part := range pattern.Sub {
			text.WriteString(shortMatch(part))
		}
		return text.String()
	}
	return ""
}

func enumOf(n *node) (values []any) {
	for _, value := range n.Enum {
		values = append(values, valueOf(value))
	}
	return values
}

func valueOf(text apiextensionsv1.JSON) (value any) {
	_ = json.Unmarshal(text.Raw, &value) // It was cut from valid JSON, and is empty for null.
	return value
}
