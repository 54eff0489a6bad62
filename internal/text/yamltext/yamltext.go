// Package yamltext writes JSON data as YAML that reads back as the same data.
//
// For ordinary data it gives the same bytes as sigs.k8s.io/yaml, which cannot be
// used itself: it parses its own JSON as YAML, so it fails on some characters and
// changes others, and it writes the key "<<" as a merge.
package yamltext

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v2"
)

// Marshal writes what encoding/json makes of a value as one YAML document, in block
// style with sorted keys. The text ends in a newline and has no "---" line. The same
// value always gives the same bytes.
func Marshal(value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	var data any
	if err := decoder.Decode(&data); err != nil {
		return nil, err
	}
	c := converter{encoded: encoded}
	if data, err = c.convert(data); err != nil {
		return nil, err
	}
	text, err := yaml.Marshal(data)
	if err != nil || c.marker == "" {
		return text, err
	}
	return bytes.ReplaceAll(text, []byte(`\0`+c.marker), nil), nil
}

// converter turns decoded JSON into the values that the YAML library writes correctly.
type converter struct {
	encoded []byte
	// marker is set once a string needs double quotes. See quoteIfNeeded.
	marker string
}

func (c *converter) convert(value any) (_ any, err error) {
	switch value := value.(type) {
	case map[string]any:
		fields := make(yaml.MapSlice, len(value))
		for i, key := range sortedKeys(value) {
			fields[i].Key = c.quoteIfNeeded(key)
			if fields[i].Value, err = c.convert(value[key]); err != nil {
				return nil, err
			}
		}
		return fields, nil
	case []any:
		for i := range value {
			if value[i], err = c.convert(value[i]); err != nil {
				return nil, err
			}
		}
		return value, nil
	case string:
		return c.quoteIfNeeded(value), nil
	case json.Number:
		return parseNumber(value.String())
	default:
		return value, nil
	}
}

// quoteIfNeeded forces double quotes where the library's own choice is unsafe. A plain
// "<<" is a merge key. U+2028 and U+2029 must be escaped, because the library writes
// them as line ends, which they are not to a program that splits a stream into documents.
//
// The library has no option for this, but it always double-quotes a string with a NUL.
// So the string gets a NUL and a marker, which Marshal removes from the text. The
// marker is a hash of the data, so the data does not contain it.
func (c *converter) quoteIfNeeded(text string) string {
	if text != "<<" && !strings.ContainsAny(text, "\u2028\u2029") {
		return text
	}
	if c.marker == "" {
		c.marker = fmt.Sprintf("%.12x", sha256.Sum256(c.encoded))
	}
	return "\x00" + c.marker + text
}

// parseNumber keeps 64-bit integers exact. Kubernetes holds any other number as a float64.
func parseNumber(text string) (any, error) {
	if number, err := strconv.ParseInt(text, 10, 64); err == nil {
		return number, nil
	}
	if number, err := strconv.ParseUint(text, 10, 64); err == nil {
		return number, nil
	}
	number, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil, fmt.Errorf("the number %s is out of range", text)
	}
	return number, nil
}
