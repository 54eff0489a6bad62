package report

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Redacted is what the API server prints in place of a Secret's value.
const Redacted = "<secret contents redacted>"

// Lengths for Secrets.Hide. A short value may also be an ordinary word of a message.
const (
	// AnyLength is for text that may print any part of an object, such as a policy's message.
	AnyLength = 1
	// WordLength is for a tool's errors, which may quote a line of a file.
	WordLength = 4
	// TokenLength is for the server's validation, which redacts a Secret's data itself.
	TokenLength = 12
)

// Secrets are values that no output may repeat. The zero value and nil hold none.
// It is safe for concurrent use.
type Secrets struct {
	mutex     sync.Mutex
	values    map[string]bool
	replacers map[int]*strings.Replacer
	// joined hold more values.
	joined []*Secrets
}

// JoinSecrets returns the values of all.
func JoinSecrets(all ...*Secrets) *Secrets { return &Secrets{joined: all} }

// Add adds a value, in each form in which a message may print it.
func (s *Secrets) Add(value string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.values == nil {
		s.values = map[string]bool{}
	}
	s.replacers = nil
	forms := []string{value, base64.StdEncoding.EncodeToString([]byte(value))}
	if decoded, err := base64.StdEncoding.DecodeString(value); err == nil {
		forms = append(forms, string(decoded))
	}
	for _, form := range forms {
		for _, part := range append(strings.Split(form, "\n"), form) {
			if part = strings.TrimSpace(part); part != "" {
				quoted := strconv.Quote(part)
				s.values[part], s.values[quoted[1:len(quoted)-1]] = true, true
			}
		}
	}
}

// AddObject adds the values of a Secret, or of each Secret within an object.
func (s *Secrets) AddObject(content any) {
	eachSecretField(content, func(secret map[string]any, field string) { s.addLeaves(secret[field]) })
}

func (s *Secrets) addLeaves(value any) {
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			s.addLeaves(item)
		}
	case map[string]any:
		for _, child := range value {
			s.addLeaves(child)
		}
	default:
		s.Add(fmt.Sprint(value))
	}
}

// Hide takes the values out of a text: those in double quotes, and all that have at least a length.
func (s *Secrets) Hide(text string, length int) string {
	if s == nil || text == "" {
		return text
	}
	for _, other := range s.joined {
		text = other.Hide(text, length)
	}
	return s.replacer(length).Replace(text)
}

// HideIn takes the values out of a finding. A source line that holds one is dropped.
func (s *Secrets) HideIn(f Finding, length int) Finding {
	f.Message, f.Hint = s.Hide(f.Message, length), s.Hide(f.Hint, length)
	f.Field = s.Hide(f.Field, max(length, TokenLength)) // a value that is written wrongly can become a key
	if s.Hide(f.Excerpt, min(length, WordLength)) != f.Excerpt {
		f.Excerpt = ""
	}
	return f
}

func (s *Secrets) replacer(length int) *strings.Replacer {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.replacers[length] == nil {
		var pairs []string
		// Longest first, so that no value is hidden only in part.
		for _, value := range slices.SortedFunc(maps.Keys(s.values), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }) {
			if len(value) >= length {
				pairs = append(pairs, value, Redacted)
			} else {
				pairs = append(pairs, `"`+value+`"`, `"`+Redacted+`"`)
			}
		}
		if s.replacers == nil {
			s.replacers = map[int]*strings.Replacer{}
		}
		s.replacers[length] = strings.NewReplacer(pairs...)
	}
	return s.replacers[length]
}

// MaskSecrets replaces the values of a Secret, or of each Secret within an object, and keeps their keys.
func MaskSecrets(content any, mask func(key string, value any) string) {
	eachSecretField(content, func(secret map[string]any, field string) {
		entries, isMap := secret[field].(map[string]any)
		for key, value := range entries {
			entries[key] = mask(key, value)
		}
		if !isMap {
			secret[field] = mask(field, secret[field])
		}
	})
}

func eachSecretField(value any, visit func(secret map[string]any, field string)) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			eachSecretField(item, visit)
		}
	case map[string]any:
		kind, _ := value["kind"].(string)
		for key, child := range value {
			if strings.EqualFold(kind, "Secret") && child != nil && (strings.EqualFold(key, "data") || strings.EqualFold(key, "stringData")) {
				visit(value, key)
			} else {
				eachSecretField(child, visit)
			}
		}
	}
}
