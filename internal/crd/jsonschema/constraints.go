package jsonschema

import (
	"math"
	"regexp"

	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// constraints converts what v demands of a value whose structure is s. If the
// result is not exact, it accepts more than the server does.
func constraints(v *structuralschema.ValueValidation, s *structuralschema.Structural) (n *node, exact bool) {
	n = &node{MinLength: v.MinLength, MaxLength: v.MaxLength, MinItems: v.MinItems, MaxItems: v.MaxItems}
	// Formats are left out: no two validators agree on them, and none agrees with Kubernetes.
	exact = v.Format == ""
	if portable(v.Pattern) {
		n.Pattern = v.Pattern
	} else {
		exact = false
	}
	if len(v.Enum) > 0 && changedByServer(s) {
		exact = false
	} else {
		for _, value := range v.Enum {
			n.Enum = append(n.Enum, value.Object)
		}
	}
	for _, name := range v.Required {
		if property := s.Properties[name]; !hasDefault(&property) {
			n.require(name)
		}
	}
	exact = addNumberBounds(n, v) && exact
	exact = addPropertyCounts(n, v, s) && exact
	return n, addJunctors(n, v, s) && exact
}

// goOnlySyntax finds flags, named groups, POSIX classes and the escapes that ECMAScript reads otherwise.
var goOnlySyntax = lazyregexp.New(`(^|[^\\])(\\\\)*(\(\?[^:]|\[:\^?[a-z]+:\]|\[\^?\]|\\[AzQpPCa]|\\x\{)`)

func portable(pattern string) bool {
	_, err := regexp.Compile(pattern)
	return err == nil && !goOnlySyntax().MatchString(pattern)
}

// changedByServer reports whether pruning or defaulting can change the inside of a value.
func changedByServer(s *structuralschema.Structural) bool {
	if s.Items != nil {
		return hasDefault(s.Items) || changedByServer(s.Items)
	}
	return len(s.Properties) > 0 || s.AdditionalProperties != nil
}

func addNumberBounds(n *node, v *structuralschema.ValueValidation) (exact bool) {
	if v.ExclusiveMinimum {
		n.ExclusiveMinimum = v.Minimum
	} else {
		n.Minimum = v.Minimum
	}
	if v.ExclusiveMaximum {
		n.ExclusiveMaximum = v.Maximum
	} else {
		n.Maximum = v.Maximum
	}
	// The server tolerates rounding errors with a fractional factor, and validators do not.
	if factor := v.MultipleOf; factor != nil && (*factor <= 0 || *factor != math.Trunc(*factor)) {
		return false
	}
	n.MultipleOf = v.MultipleOf
	return true
}

// addPropertyCounts allows for the server counting defaults, and not counting nulls.
func addPropertyCounts(n *node, v *structuralschema.ValueValidation, s *structuralschema.Structural) (exact bool) {
	if v.MinProperties != nil {
		least := *v.MinProperties
		for _, property := range s.Properties {
			if hasDefault(&property) {
				least--
			}
		}
		if least > 0 {
			n.MinProperties = &least
		}
	}
	if v.MaxProperties != nil {
		n.AllOf = append(n.AllOf, &node{If: &node{AdditionalProperties: notNull()}, Then: &node{MaxProperties: v.MaxProperties}})
	}
	return v.MinProperties == nil && v.MaxProperties == nil
}
