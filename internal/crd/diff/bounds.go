package diff

import (
	"math"
	"slices"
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
		c.add(boundLoosened, n.key(keyword), "%s; all that was valid meets it", message)
	default:
		c.add(boundTightened, n.key(keyword), "%s", message)
	}
}

// limit is one end of a range of numbers.
type limit struct {
	value     *float64
	exclusive bool
	// outward is 1 for a maximum and -1 for a minimum.
	outward float64
}

func (l limit) String() string {
	if l.value != nil && l.exclusive {
		return show(l.value) + " (exclusive)"
	}
	return show(l.value)
}

// reach is how far out the limit lets numbers go.
func (l limit) reach() float64 {
	if l.exclusive {
		return math.Nextafter(*l.value*l.outward, math.Inf(-1))
	}
	return *l.value * l.outward
}

// wholeReach is reach for integers, for which the server truncates the limit.
func (l limit) wholeReach() float64 {
	if l.exclusive {
		return math.Floor(math.Nextafter(math.Trunc(*l.value)*l.outward, math.Inf(-1)))
	}
	return math.Trunc(*l.value) * l.outward
}

func (c *comparison) limit(n *node, keyword string, old, current limit) {
	if current.value == nil || !admits(n.old, "integer") {
		c.bound(n, keyword, old.String(), current.String(), true)
		return
	}
	harmless := old.value != nil && current.wholeReach() >= old.wholeReach() &&
		(current.reach() >= old.reach() || !admits(n.old, "number") && isWhole(*old.value)) ||
		n.enumMeets(func(value any) bool {
			number, ok := value.(int64)
			return ok && float64(number)*current.outward <= min(current.reach(), current.wholeReach())
		})
	c.bound(n, keyword, old.String(), current.String(), harmless && fits(n.current, current.value))
}

// fits tells whether a bound is itself of the field's type and format. If not, the server refuses every value.
func fits(s *schema, bound *float64) bool {
	return bound == nil || validate.IsValueValidAgainstRange(*bound, s.Type, checkedFormat(s), "", "") == nil
}

func isWhole(number float64) bool { return number == math.Trunc(number) }

func (c *comparison) multipleOf(n *node) {
	step, divisor := ptr.Deref(n.old.MultipleOf, 0), ptr.Deref(n.current.MultipleOf, 0)
	if step == 0 && !admits(n.old, "number") {
		step = 1
	}
	// The server divides with a tolerance, so only whole numbers can be reasoned about.
	divides := step > 0 && divisor > 0 && isWhole(divisor) && math.Mod(step, divisor) == 0
	c.bound(n, "multipleOf", show(n.old.MultipleOf), show(n.current.MultipleOf), divides || !admits(n.old, "integer"))
}

type size struct{ least, most *int64 }

func (c *comparison) sizes(n *node, of, typeName string, old, current size) {
	least, most := ptr.Deref(current.least, 0), ptr.Deref(current.most, math.MaxInt64)
	within := func(least, most int64) bool {
		return !admits(n.old, typeName) || n.enumMeets(func(value any) bool {
			text, ok := value.(string)
			length := int64(utf8.RuneCountInString(text))
			return ok && least <= length && length <= most
		})
	}
	c.bound(n, "min"+of, show(old.least), show(current.least), least <= ptr.Deref(old.least, 0) || within(least, math.MaxInt64))
	c.bound(n, "max"+of, show(old.most), show(current.most), most >= ptr.Deref(old.most, math.MaxInt64) || within(0, most))
}

// enumMeets tells that the old values are few, and that each meets a new constraint.
func (n *node) enumMeets(constraint func(any) bool) bool {
	return len(n.old.Enum) > 0 && !slices.ContainsFunc(n.old.Enum, func(member apiextensionsv1.JSON) bool {
		var value any
		return json.Unmarshal(member.Raw, &value) != nil || !constraint(value)
	})
}
