package complete

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// summary is a field's type, and whether it is required.
func summary(s schema, required bool) string {
	text := s.typeName()
	if required {
		text = strings.TrimPrefix(text+", required", ", ")
	}
	return report.Printable(text)
}

// documentation is the Markdown for all else that a schema says.
func documentation(s schema) string {
	var paragraphs, facts, rules []string
	if text := s.description(); text != "" {
		paragraphs = append(paragraphs, escapeLines(text))
	}
	if values := s.enum(); len(values) > 0 {
		var spans []string
		for _, value := range values {
			spans = append(spans, report.CodeSpan(plain(value)))
		}
		facts = append(facts, "One of: "+strings.Join(spans, ", "))
	}
	for _, fact := range [][2]string{
		{"default", "Default"}, {"minimum", "Minimum"}, {"maximum", "Maximum"}, {"minLength", "Minimum length"},
		{"maxLength", "Maximum length"}, {"minItems", "Minimum items"}, {"maxItems", "Maximum items"}, {"pattern", "Pattern"},
	} {
		if value, ok := s.keyword(fact[0]); ok {
			facts = append(facts, fact[1]+": "+report.CodeSpan(cmp.Or(plain(value), `""`)))
		}
	}
	for _, rule := range s.rules() {
		line := report.CodeSpan(oneLine(textOf(rule["rule"])))
		if message := textOf(rule["message"]); message != "" {
			line = escape(oneLine(message)) + ": " + line
		}
		rules = append(rules, line)
	}
	if len(facts) > 0 {
		paragraphs = append(paragraphs, "- "+strings.Join(facts, "\n- "))
	}
	if len(rules) > 0 {
		paragraphs = append(paragraphs, "Rules:\n- "+strings.Join(rules, "\n- "))
	}
	return strings.Join(paragraphs, "\n\n")
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

var (
	codeSpan = lazyregexp.New("`[^`]+`")
	// markup matches what could start a link, an image, HTML, an entity, emphasis, code or a table.
	markup = lazyregexp.New("[\\\\`*\\[\\]<>&|~$]|\\b_|_\\b")
)

// escapeLines keeps a text's paragraphs, list items and quoted names, and makes the rest plain text.
func escapeLines(text string) string {
	var lines []string
	for line := range strings.Lines(strings.TrimSpace(text)) {
		line = oneLine(line)
		if rest, isItem := strings.CutPrefix(line, "- "); isItem {
			lines = append(lines, "- "+escape(rest))
		} else {
			lines = append(lines, escape(line))
		}
	}
	return strings.Join(lines, "\n")
}

// escape makes one line plain text. What is between backticks stays code.
func escape(line string) string {
	var b strings.Builder
	if line != "" && strings.ContainsRune("#=-+", rune(line[0])) {
		b.WriteByte('\\')
	}
	end := 0
	for _, span := range codeSpan().FindAllStringIndex(line, -1) {
		b.WriteString(markup().ReplaceAllString(report.Printable(line[end:span[0]]), `\$0`))
		b.WriteString(report.CodeSpan(line[span[0]+1 : span[1]-1]))
		end = span[1]
	}
	return b.String() + markup().ReplaceAllString(report.Printable(line[end:]), `\$0`)
}

// plain returns a string as it is, and any other value as JSON.
func plain(value any) string {
	if text, ok := value.(string); ok {
		return text
	}
	return asJSON(value)
}

func asJSON(value any) string {
	var b bytes.Buffer
	encoder := json.NewEncoder(&b)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // only NaN and infinity fail, and are left empty
	return strings.TrimSuffix(b.String(), "\n")
}
