package manifest

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"strings"

	kubectlyaml "go.yaml.in/yaml/v2"
	yaml "go.yaml.in/yaml/v3"
	kubejson "sigs.k8s.io/json"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/hint"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// This file turns the parsers' errors into findings with the right line. No message quotes the
// text, since any of it may be a secret.

const (
	templateHint       = "this looks like an unrendered template: render it first, as with helm template, and check the output"
	carriageReturnHint = "lines end in a lone carriage return, which kubectl does not split on: save the file with LF or CRLF"
)

var (
	yamlError      = lazyregexp.New(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)$`)
	quotedAnchor   = lazyregexp.New(`anchor '(.*)'`)
	quotedJSONByte = lazyregexp.New(`^invalid character '.+?' `)
	templateAction = lazyregexp.New(`(?m)(^|[^"'$])\{[{%]`)
	// directivesOnly matches the end of a document that is followed only by the next one's directives.
	directivesOnly = lazyregexp.New(`(?m)^\.\.\.[ \t]*(#.*)?\n(([%#].*|[ \t]*)\n)*\z`)
	documentEnd    = lazyregexp.New(`(?m)^\.\.\.(\s|$)`)

	// The parser counts lines from 0 for these, and from 1 for its scanner's errors.
	countedFromZero = []string{
		"did not find expected key", "did not find expected '-' indicator", "did not find expected node content",
		"did not find expected ',' or ']'", "did not find expected ',' or '}'", "did not find expected <document start>",
		"found undefined tag handle", "found incompatible YAML document",
	}
	// These are noticed well after their cause, and yaml/v3 names the line of the cause.
	noticedLate = []string{"could not find expected ':'", "found unexpected end of stream"}
)

func looksTemplated(text []byte) bool {
	return bytes.Contains(text, []byte("{{")) || bytes.Contains(text, []byte("{%"))
}

// hasTemplateAction skips braces that open a string, which are more likely meant as text.
func hasTemplateAction(text []byte) bool { return looksTemplated(text) && templateAction().Match(text) }

// splitYAMLError gives an error's line in the document, or 0, and the rest of its message.
func splitYAMLError(err error) (line int, problem string) {
	match := yamlError().FindStringSubmatch(err.Error())
	line, _ = strconv.Atoi(match[1])
	if problem = match[2]; slices.Contains(countedFromZero, problem) {
		line++
	}
	return line, problem
}

func (s *source) yamlFinding(err error) *report.Finding {
	line, problem := splitYAMLError(err)
	at, advice := s.atLine(line), ""
	switch {
	case strings.Contains(problem, "exceeded max depth"):
		return tooDeep(at)
	case problem == "document contains excessive aliasing":
		return errorAt(s.start(), RuleLimit, "aliases make up more of the document than kubectl's limit allows", aliasHint)
	case problem == "control characters are not allowed":
		at, advice = s.atOffset(bytes.IndexFunc(s.text, isUnprintable)), `remove it, or write it as an escape in double quotes, such as "\e"`
	case quotedAnchor().MatchString(problem):
		at = s.atOffset(bytes.Index(s.text, []byte("*"+quotedAnchor().FindStringSubmatch(problem)[1])))
		if strings.HasPrefix(problem, "unknown") {
			problem, advice = "an alias refers to an unknown anchor", hint.QuoteStar
		} else {
			problem = "an anchor's value holds an alias of itself"
		}
	case strings.HasPrefix(problem, "invalid map key"):
		problem, at = "a map or a list is used as a key", s.atFirst(isBadKey)
	case strings.HasPrefix(problem, "cannot decode"), strings.HasPrefix(problem, "!!binary"), strings.HasPrefix(problem, "unmarshal errors"):
		problem, at = "a value does not fit its tag", s.atFirst(contradictsTag)
	case strings.HasPrefix(problem, "map merge"):
		at = s.atFirst(func(n *yaml.Node, isKey bool) bool { return isKey && isMergeKey(n) })
	case slices.Contains(noticedLate, problem):
		if err := yaml.Unmarshal(s.text, new(yaml.Node)); err != nil {
			if cause, same := splitYAMLError(err); same == problem {
				at = s.atLine(cause)
			}
		}
	}
	if advice == "" {
		advice = s.likelyCause(line, problem)
	}
	return errorAt(at, RuleSyntax, "invalid YAML: "+problem, advice)
}

// likelyCause looks around an error for the typos that a parser's message does not name.
func (s *source) likelyCause(line int, problem string) string {
	// A line that reads as a plain scalar is noticed only on the next.
	near := []string{strings.TrimLeft(s.lineText(line), " "), strings.TrimLeft(s.lineText(line-1), " ")}
	beginsWith := func(prefix string) bool {
		return strings.HasPrefix(near[0], prefix) || strings.HasPrefix(near[1], prefix)
	}
	switch {
	case hasTemplateAction(s.text):
		return templateHint
	case bytes.HasPrefix(s.text[contentOffset(s.text):], []byte("%")):
		return "kubectl cannot read YAML directives: remove this line"
	case !s.document.isJSON && strings.HasPrefix(near[0], "\t"):
		return "indent with spaces, not tabs"
	case beginsWith("```"):
		return "remove the Markdown code fence"
	case beginsWith("//"):
		return `"//" does not start a comment: YAML uses "#", and JSON has none`
	case strings.Contains(near[0]+near[1], "\u00A0"):
		return "a no-break space (U+00A0) is on this line or the one above: type a plain space"
	case problem == "mapping values are not allowed in this context":
		return hint.QuoteColon
	}
	return ""
}

// leftoverFinding is for text after the document's end, which kubectl silently drops.
func (s *source) leftoverFinding(err error) report.Finding {
	at, advice := s.start(), `check the indentation, or put a line of "---" before it`
	if end := documentEnd().FindIndex(s.text); end != nil {
		at, advice = s.atOffset(end[1]+contentOffset(s.text[end[1]:])), `separate documents with "---", not "..."`
	} else if i := bytes.Index(s.text, []byte("\r"+separator)); i >= 0 {
		at, advice = s.atOffset(i+1), carriageReturnHint
	} else if err != nil {
		line, _ := splitYAMLError(err)
		at = s.atLine(line)
	}
	if hasTemplateAction(s.text) {
		advice = templateHint
	}
	return *errorAt(at, RuleSyntax, "text follows the end of the document, and kubectl would ignore it", advice)
}

func (s *source) jsonFinding(err error) *report.Finding {
	isSyntax, offset := kubejson.SyntaxErrorOffset(err)
	if !isSyntax {
		return errorAt(s.atFirst(isNotFinite), RuleSyntax, "invalid JSON: a number is out of range", "")
	}
	at := s.atOffset(min(int(offset), len(bytes.TrimRight(s.text, " \t\n"))) - 1)
	if strings.Contains(err.Error(), "exceeded max depth") {
		return tooDeep(at)
	}
	problem, _, _ := strings.Cut(quotedJSONByte().ReplaceAllString(err.Error(), "invalid character "), " (expecting")
	advice := s.likelyCause(at.Line-s.document.Line+1, problem)
	return errorAt(at, RuleSyntax, "invalid JSON: "+problem, advice)
}

func (s *source) conversionFinding(err error) *report.Finding {
	if errors.Is(err, errTooDeep) {
		return tooDeep(s.start())
	}
	culprit := isNotFinite
	if errors.Is(err, errBadKey) {
		culprit = isBadKey
	}
	return errorAt(s.atFirst(culprit), RuleSyntax, err.Error(), hint.Quote)
}

// atFirst finds the position of an error for which the parser gives no line.
func (s *source) atFirst(matches func(node *yaml.Node, isKey bool) bool) report.Position {
	var find func(node *yaml.Node, isKey bool) *yaml.Node
	find = func(node *yaml.Node, isKey bool) *yaml.Node {
		if node == nil || matches(node, isKey) {
			return node
		}
		for i, child := range node.Content {
			if found := find(child, node.Kind == yaml.MappingNode && i%2 == 0); found != nil {
				return found
			}
		}
		return nil
	}
	return s.at(find(s.tree(), false))
}

func isBadKey(node *yaml.Node, isKey bool) bool {
	if !isKey {
		return false
	}
	_, ok := keyName(node)
	return !ok
}

func isNotFinite(node *yaml.Node, isKey bool) bool {
	if isKey || !isPlain(node) {
		return false
	}
	if _, err := strconv.ParseFloat(node.Value, 64); node.Tag == "" && errors.Is(err, strconv.ErrRange) {
		return true // only JSON's nodes have no tag, and only JSON refuses 1e999
	}
	word := strings.ToLower(strings.TrimLeft(node.Value, "+-"))
	return word == ".inf" || word == ".nan"
}

func contradictsTag(node *yaml.Node, _ bool) bool {
	if node.Kind != yaml.ScalarNode || node.Style&yaml.TaggedStyle == 0 {
		return false
	}
	return kubectlyaml.Unmarshal([]byte(node.Tag+" "+strconv.Quote(node.Value)), new(any)) != nil
}

func isUnprintable(r rune) bool {
	return r < ' ' && r != '\t' && r != '\n' && r != '\r' || 0x7F <= r && r < 0xA0 && r != 0x85 || r == 0xFFFE || r == 0xFFFF
}
