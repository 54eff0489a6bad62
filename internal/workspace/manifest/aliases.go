package manifest

import (
	"bytes"
	"cmp"
	"fmt"

	yaml "go.yaml.in/yaml/v3"

	"github.com/crdkit/crdkit/internal/report"
)

// checkAliases measures what aliases expand to, without expanding them.
func (s *source) checkAliases() *report.Finding {
	s.hasAliases = mayHaveAliases(s.text)
	if !s.hasAliases {
		return nil
	}
	if s.tree() == nil { // what cannot be measured must not be expanded
		err := cmp.Or(checkYAMLSyntax(s.text), yaml.Unmarshal(s.text, new(yaml.Node)))
		if err == nil {
			return nil
		}
		return s.yamlFinding(err)
	}
	return s.measureAliases(s.tree())
}

// CheckLimits is for YAML that another library is about to parse, whatever it is meant to be.
// It reports a document that is too large, or whose aliases expand too far or without end.
func CheckLimits(content []byte) *report.Finding {
	text := DecodeText(content)
	if len(text) <= MaxDocumentBytes && !mayHaveAliases(text) {
		return nil
	}
	for _, document := range split(nil, text) {
		s := newSource(document)
		s.secret = true // what the text holds is not known
		finding := s.checkTextSize()
		for decoder := yaml.NewDecoder(bytes.NewReader(s.text)); finding == nil && mayHaveAliases(s.text); {
			var root yaml.Node
			if decoder.Decode(&root) != nil { // the library will say what is wrong
				break
			}
			finding = s.measureAliases(&root)
		}
		if finding != nil {
			return finding
		}
	}
	return nil
}

func (s *source) measureAliases(root *yaml.Node) *report.Finding {
	meter := aliasMeter{anchored: map[*yaml.Node]extent{}}
	meter.measure(root)
	if meter.culprit == nil {
		return nil
	}
	if meter.isCycle {
		return errorAt(s.at(meter.culprit), RuleSyntax, "invalid YAML: an anchor's value holds an alias of itself", "")
	}
	message := fmt.Sprintf("aliases expand past the limit of %d values", MaxAliasValues)
	if meter.expanded.bytes > MaxAliasBytes {
		message = fmt.Sprintf("aliases expand past the limit of %d MiB", MaxAliasBytes>>20)
	}
	return errorAt(s.at(meter.culprit), RuleLimit, message, aliasHint)
}

type extent struct{ values, bytes int }

func (e *extent) add(other extent) {
	e.values += other.values
	e.bytes += other.bytes
}

type aliasMeter struct {
	anchored map[*yaml.Node]extent
	expanded extent
	culprit  *yaml.Node // the alias that passed a limit
	isCycle  bool       // the culprit lies within its own anchor
}

func (m *aliasMeter) measure(node *yaml.Node) extent {
	if m.culprit != nil {
		return extent{}
	}
	if node.Kind == yaml.AliasNode {
		size, complete := m.anchored[node.Alias]
		m.expanded.add(size)
		if !complete || m.expanded.values > MaxAliasValues || m.expanded.bytes > MaxAliasBytes {
			m.culprit, m.isCycle = node, !complete
		}
		return size
	}
	total := extent{values: 1, bytes: len(node.Value)}
	for _, child := range node.Content {
		total.add(m.measure(child))
	}
	if node.Anchor != "" {
		m.anchored[node] = total
	}
	return total
}

// mayHaveAliases looks for one name after both & and *, which saves a second parse for most documents.
func mayHaveAliases(text []byte) bool {
	anchors := namesAfter('&', text)
	if len(anchors) == 0 {
		return false
	}
	for name := range namesAfter('*', text) {
		if anchors[name] {
			return true
		}
	}
	return false
}

func namesAfter(sigil byte, text []byte) map[string]bool {
	var names map[string]bool
	for {
		i := bytes.IndexByte(text, sigil)
		if i < 0 {
			return names
		}
		text = text[i+1:]
		end := 0
		for end < len(text) && isAnchorByte(text[end]) {
			end++
		}
		if end == 0 {
			continue
		}
		if names == nil {
			names = map[string]bool{}
		}
		names[string(text[:end])] = true
	}
}

func isAnchorByte(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '_' || c == '-'
}
