package check

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// redacted is what the server itself prints in place of a Secret's value.
const redacted = "<secret contents redacted>"

// secrets are the values of an object that no message may repeat.
type secrets []string

// secretsOf collects the values of a Secret, or of any Secret within an object,
// as it is and as it was.
func secretsOf(object *manifest.Object, previous map[string]any) (s secrets) {
	if object.Sensitive() {
		s.collect(object.Content)
		s.collect(previous)
	}
	return s
}

func (s *secrets) collect(value any) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			s.collect(item)
		}
	case map[string]any:
		for key, child := range value {
			if value["kind"] == "Secret" && (key == "data" || key == "stringData") {
				s.addValues(child)
			} else {
				s.collect(child)
			}
		}
	}
}

func (s *secrets) addValues(value any) {
	switch value := value.(type) {
	case nil:
	case []any:
		for _, item := range value {
			s.addValues(item)
		}
	case map[string]any:
		for _, child := range value {
			s.addValues(child)
		}
	default:
		text := fmt.Sprint(value)
		plain, _ := base64.StdEncoding.DecodeString(text)
		for _, form := range []string{text, base64.StdEncoding.EncodeToString([]byte(text)), string(plain)} {
			if form = strings.TrimSpace(form); form != "" {
				*s = append(*s, form)
			}
		}
	}
}

// quotedNumber is the one way in which the decoder repeats a value.
var quotedNumber = regexp.MustCompile(`unmarshal number \S+ into`)

// hide takes the values out of a cause. The server's rules for a Secret's data
// redact it themselves, and there a short value would only garble their words.
func (s secrets) hide(cause dryrun.Cause) dryrun.Cause {
	if len(s) == 0 {
		return cause
	}
	cause.Message = quotedNumber.ReplaceAllLiteralString(cause.Message, "unmarshal number into")
	// Policies, merges and schemas may print any part of the object.
	freeText := cause.Rule == dryrun.Policy || cause.Rule == dryrun.Apply || cause.Rule == "schema"
	var pairs []string
	// Longest first, so that no value is hidden only in part.
	for _, value := range slices.SortedFunc(slices.Values(s), func(a, b string) int { return cmp.Compare(len(b), len(a)) }) {
		if freeText || len(value) >= 12 {
			pairs = append(pairs, value, redacted)
		}
		pairs = append(pairs, `"`+value+`"`, `"`+redacted+`"`)
	}
	cause.Message = strings.NewReplacer(pairs...).Replace(cause.Message)
	return cause
}
