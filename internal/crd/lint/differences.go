package lint

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

type differenceKind int

const (
	// open is an object that keeps unknown fields only in the served version.
	open differenceKind = iota
	// pruned is a field that only the served version has.
	pruned
	// retyped is a field that can have a type in the served version only.
	retyped
	// constrained is a field whose other keywords differ, either way.
	constrained
	// missing is a field that only the storage version has.
	missing
)

// difference is one difference between a served version's schema and the storage version's.
type difference struct {
	kind   differenceKind
	served *node
	// stored is nil for a field that is pruned.
	stored *node
	detail string
}

var jsonTypes = []string{"string", "integer", "number", "boolean", "object", "array"}

func compare(served, stored *node) (differences []difference) {
	if slices.ContainsFunc(jsonTypes, func(t string) bool { return served.allows(t) && !stored.allows(t) }) {
		return []difference{{retyped, served, stored, served.typeName() + ", not " + stored.typeName()}}
	}
	if served.allows("object") && served.open() && served.values == nil && restrictsOpenSchema(stored, served) {
		return []difference{{open, served, stored, ""}}
	}
	if keywords := differingKeywords(served, stored); len(keywords) > 0 {
		differences = append(differences, difference{constrained, served, stored, strings.Join(keywords, ", ")})
	}
	for _, child := range served.children {
		counterpart := cmp.Or(stored.property(child.name), stored.values)
		if child == served.items {
			counterpart = stored.items
		}
		switch {
		case served.builtIn(child.name) && stored.builtIn(child.name):
		case counterpart != nil:
			differences = append(differences, compare(child, counterpart)...)
		case !stored.open() && child != served.items:
			differences = append(differences, difference{pruned, child, nil, ""})
		}
	}
	if lost := undeclared(stored, served); len(lost) > 0 && served.values == nil && !served.open() {
		var names []string
		for _, field := range lost {
			names = append(names, field.name)
		}
		differences = append(differences, difference{missing, served, stored, fmt.Sprintf("an update drops %s", abbreviate(names))})
	}
	return differences
}

// restrictsOpenSchema reports whether stored prunes or checks any field that an open schema lets through.
func restrictsOpenSchema(stored, open *node) bool {
	return !stored.open() && stored.values == nil || slices.ContainsFunc(append(undeclared(stored, open), stored.values), func(n *node) bool {
		return n != nil && n.typeName() != "any"
	})
}

// undeclared returns the properties of n that other lacks.
func undeclared(n, other *node) []*node {
	return slices.DeleteFunc(slices.Clone(n.properties), func(p *node) bool { return other.property(p.name) != nil || n.builtIn(p.name) })
}

func differingKeywords(a, b *node) (names []string) {
	others := keywordsOf(b)
	for i, k := range keywordsOf(a) {
		if !reflect.DeepEqual(k.value, others[i].value) {
			names = append(names, k.name)
		}
	}
	return names
}

type keyword struct {
	name  string
	value any
}

// keywordsOf returns a schema's own keywords, normalized so that order, spacing and messages do not count.
func keywordsOf(n *node) []keyword {
	var enum, rules []string
	for _, value := range enumOf(n) {
		enum = append(enum, fmt.Sprint(value))
	}
	for _, rule := range n.XValidations {
		rules = append(rules, strings.Join(strings.Fields(rule.Rule), ""))
	}
	sorted := func(list []string) []string { return slices.Sorted(slices.Values(list)) }
	return []keyword{
		{"type", n.typeName()}, {"format", n.Format}, {"pattern", n.Pattern}, {"enum", sorted(enum)},
		{"required", sorted(n.Required)}, {"nullable", n.Nullable}, {"default", n.Default},
		{"minimum", []any{n.Minimum, n.ExclusiveMinimum}}, {"maximum", []any{n.Maximum, n.ExclusiveMaximum}}, {"multipleOf", n.MultipleOf},
		{"minLength", n.MinLength}, {"maxLength", n.MaxLength}, {"minItems", n.MinItems}, {"maxItems", n.MaxItems},
		{"minProperties", n.MinProperties}, {"maxProperties", n.MaxProperties},
		{"allOf", n.AllOf}, {"anyOf", n.AnyOf}, {"oneOf", n.OneOf}, {"not", n.Not},
		{"CEL rules", sorted(rules)}, {"pruning", n.open()}, {"embedding", n.XEmbeddedResource},
		{"list type", []any{*cmp.Or(n.XListType, new("atomic")), sorted(n.XListMapKeys)}},
		{"map type", *cmp.Or(n.XMapType, new("granular"))},
	}
}
