package fix

import (
	"strconv"
	"strings"

	yaml "go.yaml.in/yaml/v2"

	"github.com/crdkit/crdkit/internal/lsp/cursor"
	"github.com/crdkit/crdkit/internal/text/hint"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

const addQuotes = "Add quotes"

// quotingFixes acts on the hints to add quotes or remove them.
func (p fixer) quotingFixes() []Fix {
	if p.node == nil {
		return nil
	}
	value, span := p.node.Value, p.node.ValueSpan
	if wanted, ok := hint.ValueToQuote(p.Hint); ok && wanted == value {
		return []Fix{{addQuotes, p.quote(span)}}
	}
	switch p.Hint {
	case hint.Quote:
		if p.node.Key != "" && p.node.KeySpan.Start == p.offset {
			span = p.node.KeySpan
		}
		return []Fix{{addQuotes, p.quoteNonString(span)}}
	case hint.QuoteOrGoTemplate:
		return []Fix{{addQuotes, p.quoteNonString(span)}}
	case hint.QuoteNonStrings:
		return []Fix{{addQuotes, p.quoteNonStringsUnder(p.node)}}
	case hint.QuoteStar:
		if span.Start == p.offset && strings.HasPrefix(value, "*") {
			return []Fix{{addQuotes, p.quote(span)}}
		}
	case hint.QuoteColon:
		if isScalar(p.node) && (strings.Contains(value, ": ") || strings.HasSuffix(value, ":")) {
			return []Fix{{addQuotes, p.quote(span)}}
		}
	case hint.QuoteInTemplate:
		return []Fix{{"Quote it in the template", p.quoteInTemplate()}}
	case hint.RemoveQuotes:
		return []Fix{{"Remove the quotes", p.unquote()}}
	}
	return nil
}

func (p fixer) textOf(span cursor.Span) string { return string(p.text[span.Start:span.End]) }

// quote puts a plain scalar in quotes.
func (p fixer) quote(span cursor.Span) []Edit {
	if span.Start == span.End || p.quoteAround(span) != "" {
		return nil
	}
	if text := p.textOf(span); strings.ContainsAny(text, `"\`) {
		return []Edit{{span, inQuotes("'", text)}}
	}
	return []Edit{insert(span.Start, `"`), insert(span.End, `"`)}
}

// quoteNonString quotes a scalar that is a number, a boolean or a null to kubectl's parser.
func (p fixer) quoteNonString(span cursor.Span) []Edit {
	var value any
	if yaml.Unmarshal(p.text[span.Start:span.End], &value) != nil {
		return nil
	}
	switch value.(type) {
	case nil, bool, int, int64, uint64, float64:
		return p.quote(span)
	}
	return nil
}

// quoteNonStringsUnder is for a finding that is placed on the map or list that holds the value.
func (p fixer) quoteNonStringsUnder(node *cursor.Node) (edits []Edit) {
	for _, scalar := range scalarsUnder(node) {
		// Further down there are other fields, which may be meant as booleans.
		if scalar == node || scalar.Parent == node || strings.Contains(p.Message, "."+scalar.Key+" ") {
			edits = append(edits, p.quoteNonString(scalar.ValueSpan)...)
		}
	}
	return edits
}

// pipelineEnd returns the offset in a value at which its pipeline ends, if the value is one template action.
func pipelineEnd(value string) (end int, ok bool) {
	if !strings.HasPrefix(value, "{{") || !strings.HasSuffix(value, "}}") || strings.Count(value, "{{") > 1 {
		return 0, false
	}
	return len(strings.TrimRight(strings.TrimSuffix(strings.TrimSuffix(value, "}}"), " -"), " ")), true
}

var (
	encodingFunction = lazyregexp.New(`\b(toYaml|toJson|n?indent|quote)\b`)
	finalQuote       = lazyregexp.New(`\s*\|\s*s?quote$`)
)

func (p fixer) quoteInTemplate() []Edit {
	value, span := p.node.Value, p.node.ValueSpan
	if !isScalar(p.node) || !strings.Contains(value, "{{") || p.quoteAround(span) != "" {
		return nil
	}
	if end, ok := pipelineEnd(value); ok {
		// Such an action writes a whole map or list, and not the one value.
		if encodingFunction().MatchString(value) {
			return nil
		}
		return []Edit{insert(span.Start+end, " | quote")}
	}
	return []Edit{insert(span.Start, `"`), insert(span.End, `"`)}
}

func (p fixer) unquote() []Edit {
	value, span := p.node.Value, p.node.ValueSpan
	if p.quoteAround(span) == "" {
		end, ok := pipelineEnd(value)
		if last := finalQuote().FindStringIndex(value[:end]); ok && last != nil {
			return []Edit{{Span: cursor.Span{Start: span.Start + last[0], End: span.Start + end}}}
		}
		return nil
	}
	// YAML would read 010 as 8, and t as a string.
	if number, err := strconv.ParseInt(value, 10, 64); err == nil {
		value = strconv.FormatInt(number, 10)
	} else if truth, err := strconv.ParseBool(value); err == nil {
		value = strconv.FormatBool(truth)
	} else if _, isAction := pipelineEnd(value); !isAction {
		return nil
	}
	return []Edit{{cursor.Span{Start: span.Start - 1, End: span.End + 1}, value}}
}
