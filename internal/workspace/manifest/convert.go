package manifest

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"unicode/utf8"
)

var (
	errTooDeep   = errors.New("too deep")
	errBadKey    = errors.New("a key must be a string, a boolean, or a number that fits 64 bits with its sign")
	errNotFinite = errors.New("infinity and NaN cannot be sent as JSON")
	errBadValue  = errors.New("a value cannot be sent as JSON")
)

// converter gives a parsed value the form that it would have after kubectl wrote it as JSON and
// the server read it back, without those two passes. A differential test holds it to that.
type converter struct {
	keysCollided bool // as 1 and "1" do
}

// convert reports the most severe error of a map's values, so that the order of iteration does not show.
func (c *converter) convert(value any, depth int) (any, error) {
	switch v := value.(type) {
	case nil, bool, int64:
		return value, nil
	case string:
		if utf8.ValidString(v) {
			return value, nil
		}
		return replaceInvalidBytes(v), nil
	case int:
		return int64(v), nil
	case uint64:
		return float64(v), nil
	case float64:
		return convertFloat(v)
	}
	if depth >= MaxDepth {
		return nil, errTooDeep
	}
	var worst, err error
	switch v := value.(type) {
	case []any:
		for i, item := range v {
			if v[i], err = c.convert(item, depth+1); err != nil {
				return nil, err
			}
		}
		return value, nil
	case map[string]any:
		for key, item := range v {
			v[key], err = c.convert(item, depth+1)
			worst = moreSevere(worst, err)
		}
		return value, worst
	case map[any]any:
		fields := make(map[string]any, len(v))
		for key, item := range v {
			name, err := convertKey(key)
			worst = moreSevere(worst, err)
			item, err = c.convert(item, depth+1)
			worst = moreSevere(worst, err)
			if _, taken := fields[name]; taken {
				c.keysCollided = true
				// kubectl keeps either at random; we keep the quoted key's value.
				if _, quoted := key.(string); !quoted {
					continue
				}
			}
			fields[name] = item
		}
		return fields, worst
	}
	return nil, errBadValue
}

func moreSevere(a, b error) error {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	for _, err := range []error{errTooDeep, errBadKey, errNotFinite} {
		if errors.Is(a, err) || errors.Is(b, err) {
			return err
		}
	}
	return a
}

// convertFloat makes 1.0 an integer, since JSON is written without the fraction.
func convertFloat(f float64) (any, error) {
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return nil, errNotFinite
	}
	if f == math.Trunc(f) {
		if i, err := strconv.ParseInt(strconv.FormatFloat(f, 'f', -1, 64), 10, 64); err == nil {
			return i, nil
		}
	}
	return f, nil
}

func convertKey(key any) (string, error) {
	switch k := key.(type) {
	case string:
		if utf8.ValidString(k) {
			return k, nil
		}
		return replaceInvalidBytes(k), nil
	case bool:
		return strconv.FormatBool(k), nil
	case int:
		return strconv.Itoa(k), nil
	case int64:
		return strconv.FormatInt(k, 10), nil
	case float64:
		switch name := strconv.FormatFloat(k, 'g', -1, 32); name {
		case "+Inf":
			return ".inf", nil
		case "-Inf":
			return "-.inf", nil
		case "NaN":
			return ".nan", nil
		default:
			return name, nil
		}
	}
	return "", errBadKey
}

// replaceInvalidBytes does to a !!binary scalar what encoding/json does.
func replaceInvalidBytes(s string) string { return string([]rune(s)) }
