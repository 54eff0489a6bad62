package diff

import (
	"math"
	"unicode/utf8"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/kube-openapi/pkg/validation/validate"
	"k8s.io/utils/ptr"
)

func (c *comparison) bounds(n *node) {
	old, current := n.old, n.current
	c.limit(n, "minimum", limit{old.Minimum, old.ExclusiveMinimum, -1}, limit{current.Minimum, current.ExclusiveMinimum, -1})
	c.limit(n, "maximum", limit{old.Maximum, old.ExclusiveMaximum, 1}, limit{current.Maximum, current.ExclusiveMaximum, 1})
	c.multipleOf(n)
	c.sizes(n, "Length", "string", size{old.MinLength, old.MaxLength}, size{current.MinLength, current.MaxLength})
	c.sizes(n, "Items", "array", size{old.MinItems, old.MaxItems}, size{current.MinItems, current.MaxItems})
	c.sizes(n, "Properties", "object", size{old.MinProperties, old.MaxProperties}, size{current.MinProperties, current.MaxProperties})
}

// bound reports a keyword that changed. Harmless is whether the old values all meet the new one.
func (c *comparison) bound(n *node, keyword, was, is string, harmless bool) {
	switch message := change(keyword, was, is); {
	case was == is:
	case is == unset:
		c.add(boundLoosened, n.key(keyword), "%s", message)
	case harmless:
		c.add(boundLoosened, n.key(keyword), "%s; every value that was valid still is", message)
	default:
		c.add(boundTightened, n.key(keyword), "%s", message)
	}
}

// limit is one end of a range of numbers.
type limit struct {
	value     *float64
	exclusive bool
	// sign is 1 for a maximum and -1 for a minimum.
	sign float64
}

func (l limit) String() string {
	if l.value != nil && l.exclusive {
		return show(l.value) + " (exclusive)"
	}
	return show(l.value)
}

// farthestValue is the last number that the limit allows, times sign.
func (l limit) farthestValue() float64 {
	if l.exclusive {
		return math.Nextafter(*l.value*l.sign, math.Inf(-1))
	}
	return *l.value * l.sign
}

// farthestInteger is farthestValue for integers, for which the server truncates the limit.
func (l limit) farthestInteger() float64 {
	if l.exclusive {
		return math.Floor(math.Nextafter(math.Trunc(*l.value)*l.sign, math.Inf(-1)))
	}
	return math.Trunc(*l.value) * l.sign
}

func (c *comparison) limit(n *node, keyword string, old, current limit) {
	if current.value == nil || !allowsType(n.old, "integer") {
		c.bound(n, keyword, old.String(), current.String(), true)
		return
	}
	harmless := old.value != nil && current.farthestInteger() >= old.farthestInteger() &&
		(current.farthestValue() >= old.farthestValue() || !allowsType(n.old, "number") && isWhole(*old.value)) ||
		n.oldEnumSatisfies(func(value any) bool {
			number, ok := value.(int64)
			return ok && float64(number)*current.sign <= min(current.farthestValue(), current.farthestInteger())
		})
	c.bound(n, keyword, old.String(), current.String(), harmless && boundFitsType(n.current, current.value))
}

// boundFitsType reports whether a bound is itself of the field's type and format. If not, the server refuses every value.
func boundFitsType(s *schema, bound *float64) bool {
	return bound == nil || validate.IsValueValidAgainstRange(*bound, s.Type, checkedFormat(s), "", "") == nil
}

func isWhole(number float64) bool { return number == math.Trunc(number) }

func (c *comparison) multipleOf(n *node) {
	step, divisor := ptr.Deref(n.old.MultipleOf, 0), ptr.Deref(n.current.MultipleOf, 0)
	if step == 0 && !allowsType(n.old, "number") {
		step = 1
	}
	// The server divides with a tolerance, so only whole numbers can be reasoned about.
	divides := step > 0 && divisor > 0 && isWhole(divisor) && math.Mod(step, divisor) == 0
	c.bound(n, "multipleOf", show(n.old.MultipleOf), show(n.current.MultipleOf), divides || !allowsType(n.old, "integer"))
}

type size struct{ minimum, maximum *int64 }

func (c *comparison) sizes(n *node, of, typeName string, old, current size) {
	minimum, maximum := ptr.Deref(current.minimum, 0), ptr.Deref(current.maximum, math.MaxInt64)
	within := func(minimum, maximum int64) bool {
		return !allowsType(n.old, typeName) || n.oldEnumSatisfies(func(value any) bool {
			text, ok := value.(string)
			length := int64(utf8.RuneCountInString(text))
			return ok && minimum <= length && length <= maximum
		})
	}
	c.bound(n, "min"+of, show(old.minimum), show(current.minimum), minimum <= ptr.Deref(old.minimum, 0) || within(minimum, math.MaxInt64))
	c.bound(n, "max"+of, show(old.maximum), show(current.maximum), maximum >= ptr.Deref(old.maximum, math.MaxInt64) || within(0, maximum))
}

// oldEnumSatisfies reports whether the old schema has an enum, and each of its values meets a new constraint.
func (n *node) oldEnumSatisfies(constraint func(any) bool) bool {
	return len(n.old.Enum) > 0 && all(n.old.Enum, func(member apiextensionsv1.JSON) bool {
		var value any
		return json.Unmarshal(member.Raw, &value) == nil && constraint(value)
	})
}
