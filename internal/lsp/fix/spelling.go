package fix

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/crdkit/crdkit/internal/lsp/cursor"
	"github.com/crdkit/crdkit/internal/text/hint"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/text/spelling"
	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/verdict/reference"
)

var (
	variableUse  = lazyregexp.New(`\$+\{(\w+)`)
	quotedString = lazyregexp.New(`"(?:[^"\\]|\\.)*"`)
)

func changeTo(name string, edits []Edit) []Fix {
	return []Fix{{fmt.Sprintf("Change to %q", name), edits}}
}

// spellingFixes acts on "did you mean".
func (p fixer) spellingFixes() []Fix {
	advice := cmp.Or(p.Hint, p.Message)
	if object, ok := hint.MeantObject(advice); ok && p.node != nil {
		return p.referToObject(object)
	}
	meant, ok := hint.MeantName(advice)
	if !ok {
		return nil
	}
	if _, rest, isVariable := strings.Cut(p.Message, "${"); isVariable {
		typed, _, _ := strings.Cut(rest, "}")
		return changeTo(meant, p.renameVariable(typed, meant))
	}
	switch {
	case p.node == nil:
		return nil
	case p.lacksValuesKey():
		return []Fix{{fmt.Sprintf("Set valuesKey to %q", meant), p.addField(p.node.Parent.Get("name"), "valuesKey", meant)}}
	case p.Rule == reference.RuleBroken:
		return p.changeReference(meant)
	case p.Rule == "unknown-kind" || p.Rule == "not-served":
		if !p.isNamedByField() || !p.isLiteral() {
			return nil
		}
		return changeTo(meant, p.rewrite(p.node.ValueSpan, meant))
	case p.isNamedByField() && isNear(p.node.Key, meant):
		return changeTo(meant, p.renameKey(meant))
	case p.Rule == "unknown-field" || p.Rule == "unused-value":
		return nil
	}
	return changeTo(meant, p.changeWord(meant))
}

// maxChoices keeps a long enum from filling the editor's menu.
const maxChoices = 8

// choiceFixes acts on a message that lists what is allowed: an enum's values, or a kind's apiVersions.
func (p fixer) choiceFixes() (fixes []Fix) {
	if p.node == nil || !p.isLiteral() {
		return nil
	}
	typed, choices := upstream.SupportedValues(p.Message)
	if p.Rule == "not-served" && p.isNamedByField() {
		choices = hint.ServedVersions(p.Message)
	} else if typed != p.node.Value {
		return nil
	} else if nearest := spelling.Nearest(typed, choices); nearest != "" {
		choices = []string{nearest}
	}
	if len(choices) > maxChoices {
		return nil
	}
	for _, choice := range choices {
		fixes = append(fixes, changeTo(choice, p.rewrite(p.node.ValueSpan, choice))...)
	}
	return fixes
}

// isLiteral reports whether the node's value is written out, and comes from no alias, variable or template.
func (p fixer) isLiteral() bool {
	return isScalar(p.node) && !strings.ContainsAny(p.node.Value, "${") && (p.node.Value[0] != '*' || p.quoteAround(p.node.ValueSpan) != "")
}

func isNear(typed, meant string) bool { return spelling.Nearest(typed, []string{meant}) != "" }

// renameVariable changes each use of a Flux variable in the value. $${NAME} is no use of it.
func (p fixer) renameVariable(typed, meant string) (edits []Edit) {
	holder := cmp.Or(p.block, p.node)
	if holder == nil {
		return nil
	}
	for _, match := range variableUse().FindAllStringSubmatchIndex(holder.Value, -1) {
		if dollars := match[2] - match[0] - len("{"); dollars%2 == 1 && holder.Value[match[2]:match[3]] == typed {
			edits = append(edits, Edit{cursor.Span{Start: holder.ValueSpan.Start + match[2], End: holder.ValueSpan.Start + match[3]}, meant})
		}
	}
	return edits
}

// lacksValuesKey reports whether the misspelt name is the default of a HelmRelease's valuesKey, and so is written nowhere.
func (p fixer) lacksValuesKey() bool {
	item := p.node.Parent
	return item != nil && item.IsItem && item.Parent.Key == "valuesFrom" && item.Get("valuesKey") == nil &&
		strings.HasSuffix(strings.TrimSuffix(p.Message, `"`), "values.yaml")
}

// lastQuoted returns the last string that the message quotes.
func (p fixer) lastQuoted() (text string, ok bool) {
	all := quotedString().FindAllString(hint.WithoutOffer(p.Message), -1)
	if len(all) == 0 {
		return "", false
	}
	text, err := strconv.Unquote(all[len(all)-1])
	return text, err == nil
}

// changeWord is for a misspelt word that the message repeats: a value in the entry, or one step of a path.
func (p fixer) changeWord(meant string) []Edit {
	entry := p.node
	if entry.Parent != nil && entry.Parent.IsItem && entry.Index() == 0 && p.Field == "" {
		entry = entry.Parent // an item's position is that of its first key
	}
	entry = cmp.Or(entry.Get("target"), entry)
	if typed, ok := p.lastQuoted(); ok {
		return p.replaceOnce(entry, typed, meant, "/.:=@[]()?!<> ")
	}
	words := strings.FieldsFunc(hint.WithoutOffer(p.Message), func(r rune) bool { return strings.ContainsRune(" /{},;", r) })
	words = slices.DeleteFunc(words, func(word string) bool { return !isNear(word, meant) })
	slices.SortStableFunc(words, func(a, b string) int { return distance(a, meant) - distance(b, meant) })
	for _, typed := range words {
		if edits := p.replaceOnce(entry, typed, meant, "/"); edits != nil {
			return edits
		}
	}
	return nil
}

func distance(a, b string) int {
	return levenshtein.ComputeDistance(strings.ToLower(a), strings.ToLower(b))
}

// replaceOnce replaces a word that stands between separators, if an entry's values have it exactly once.
// A value that is nothing but the word counts before those that hold it.
func (p fixer) replaceOnce(entry *cursor.Node, typed, meant, separators string) []Edit {
	var whole, parts []Edit
	for _, node := range scalarsUnder(entry) {
		if node.Value == typed {
			whole = append(whole, p.rewrite(node.ValueSpan, meant)...)
			continue
		}
		isEdge := func(i int) bool {
			return i < 0 || i == len(node.Value) || strings.IndexByte(separators, node.Value[i]) >= 0
		}
		for i := range len(node.Value) {
			if end := i + len(typed); typed != "" && strings.HasPrefix(node.Value[i:], typed) && isEdge(i-1) && isEdge(end) {
				parts = append(parts, p.replacePart(node, i, end, meant)...)
			}
		}
	}
	if len(whole) == 1 {
		return whole
	} else if len(whole) == 0 && len(parts) == 1 {
		return parts
	}
	return nil
}

func (p fixer) replacePart(node *cursor.Node, start, end int, meant string) []Edit {
	span := cursor.Span{Start: node.ValueSpan.Start + start, End: node.ValueSpan.Start + end}
	if quote := p.quoteAround(node.ValueSpan); quote != "" {
		quoted := inQuotes(quote, meant)
		return []Edit{{span, quoted[1 : len(quoted)-1]}}
	} else if isPlainString("x" + meant) {
		return []Edit{{span, meant}}
	}
	return p.rewrite(node.ValueSpan, node.Value[:start]+meant+node.Value[end:])
}
