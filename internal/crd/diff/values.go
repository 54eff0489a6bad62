package diff

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

const unset = "none"

// show writes a value as JSON with sorted keys, so that equal values read the same.
func show(value any) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	plain := toJSONValue(value)
	if plain == nil || encoder.Encode(plain) != nil {
		return unset
	}
	return strings.TrimSpace(text.String())
}

// toJSONValue is a value as maps, lists and scalars. It keeps numbers exact.
func toJSONValue(value any) (plain any) {
	encoded, err := json.Marshal(value)
	if err == nil {
		decoder := json.NewDecoder(bytes.NewReader(encoded))
		decoder.UseNumber()
		err = decoder.Decode(&plain)
	}
	if err != nil {
		return fmt.Sprint(value)
	}
	return plain
}

func showEach[T any](values []T) []string {
	shown := make([]string, len(values))
	for i, value := range values {
		shown[i] = show(value)
	}
	return shown
}

// showText leaves backslashes alone, which matters in a pattern.
func showText(text string) string {
	if text == "" {
		return unset
	}
	return "`" + text + "`"
}

// change describes how a keyword went from one shown value to another.
func change(keyword, old, current string) string {
	switch {
	case old == unset:
		return fmt.Sprintf("%s %s was added", keyword, current)
	case current == unset:
		return fmt.Sprintf("%s %s was removed", keyword, old)
	}
	return fmt.Sprintf("%s changed from %s to %s", keyword, old, current)
}

// without returns the items of all that are not in some.
func without[T comparable](all, some []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return slices.Contains(some, item) })
}

// diffKeys reports the keys in which two structs or maps differ. It is also
// run on the keys that no rule handles, so that no change goes unreported.
func (c *comparison) diffKeys(r rule, at fieldRef, old, current any) {
	before, _ := toJSONValue(old).(map[string]any)
	after, _ := toJSONValue(current).(map[string]any)
	for _, key := range sets.List(sets.KeySet(before).Union(sets.KeySet(after))) {
		if was, is := show(before[key]), show(after[key]); was != is {
			c.add(r, at.key(key), "%s", change(key, was, is))
		}
	}
}

func showList(shown []string) string { return strings.Join(shown, ", ") }
