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
	"unicode"

	"github.com/crdkit/crdkit/internal/text/upstream"
)

// Redacted is what the API server prints in place of a Secret's value.
const Redacted = upstream.SecretRedacted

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
	words     map[string]bool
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

// AddWord adds a value that may also be an ordinary word, such as a user's name. Hide leaves it alone,
// since that would garble other text. It only keeps the lines that it is written on from being shown.
func (s *Secrets) AddWord(value string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.words == nil {
		s.words = map[string]bool{}
	}
	if value = strings.TrimSpace(value); value != "" {
		quoted := strconv.Quote(value)
		s.words[value], s.words[quoted[1:len(quoted)-1]], s.words[strings.ReplaceAll(value, "'", "''")] = true, true, true
	}
}

// HasWord reports whether a value was given to AddWord.
func (s *Secrets) HasWord(value string) bool {
	return slices.Contains(s.wordsIn(value), strings.TrimSpace(value))
}

// HoldsWord reports whether a text holds one of the words.
func (s *Secrets) HoldsWord(text string) bool { return len(s.wordsIn(text)) > 0 }

// HideWords takes some of the words out of a text.
func (s *Secrets) HideWords(text string, pick func(word string) bool) string {
	pieces := []string{text}
	for _, word := range slices.DeleteFunc(s.wordsIn(text), func(word string) bool { return !pick(word) }) {
		var split []string
		for _, piece := range pieces {
			for at := indexWord(piece, word); at >= 0; at = indexWord(piece, word) {
				split, piece = append(split, piece[:at]), piece[at+len(word):]
			}
			split = append(split, piece)
		}
		pieces = split
	}
	return strings.Join(pieces, Redacted)
}

func (s *Secrets) wordsIn(text string) (found []string) {
	if s == nil || text == "" {
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, other := range s.joined {
		found = append(found, other.wordsIn(text)...)
	}
	for word := range s.words {
		if HoldsWord(text, word) {
			found = append(found, word)
		}
	}
	slices.SortFunc(found, longestFirst)
	return found
}

// longestFirst is the order in which no value is hidden only in part.
func longestFirst(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) }

// HoldsWord reports whether a text holds a word. A short one does not count as part of a longer one.
func HoldsWord(text, word string) bool { return indexWord(text, word) >= 0 }

func indexWord(text, word string) int {
	joins := func(i int) bool {
		return len(word) < TokenLength && i >= 0 && i < len(text) && (unicode.IsLetter(rune(text[i])) || unicode.IsDigit(rune(text[i])))
	}
	for from := 0; word != ""; from++ {
		at := strings.Index(text[from:], word)
		if at < 0 {
			break
		}
		if from += at; !joins(from-1) && !joins(from+len(word)) {
			return from
		}
	}
	return -1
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
	if s.Hide(f.Excerpt, min(length, WordLength)) != f.Excerpt || s.HoldsWord(f.Excerpt) {
		f.Excerpt = ""
	}
	return f
}

func (s *Secrets) replacer(length int) *strings.Replacer {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.replacers[length] == nil {
		var pairs []string
		for _, value := range slices.SortedFunc(maps.Keys(s.values), longestFirst) {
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
