package fastpath

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"github.com/crdkit/crdkit/internal/crd/schemawalk"
)

// Rules are a schema's CEL rules. Each level's are compiled when an object first reaches it.
type Rules struct {
	root *ruleNode
	// needsUpstream is set if there are rules in places that upstream treats specially.
	needsUpstream bool
	first         sync.Once
}

// ruleNode is a level that has rules, or leads to one.
type ruleNode struct {
	// own is nil if the level itself has no rules.
	own               func() *programs
	properties        map[string]*ruleNode
	items, additional *ruleNode
}

// NewRules finds the rules of a custom resource's schema.
func NewRules(root *schema.Structural) *Rules {
	r := new(Rules)
	r.root = r.newNode(*root, true)
	return r
}

func (r *Rules) newNode(level schema.Structural, isResource bool) *ruleNode {
	var n ruleNode
	if isResource = isResource || level.XEmbeddedResource; len(level.XValidations) > 0 {
		kept := level
		n.own = sync.OnceValue(func() *programs { return compile(&kept, isResource) })
	}
	if level.Items != nil {
		n.items = r.newNode(*level.Items, false)
	}
	if level.AdditionalProperties != nil && level.AdditionalProperties.Structural != nil {
		n.additional = r.newNode(*level.AdditionalProperties.Structural, false)
	}
	for name, property := range level.Properties {
		if child := r.newNode(property, false); child != nil {
			if n.properties == nil {
				n.properties = map[string]*ruleNode{}
			}
			n.properties[name] = child
			r.needsUpstream = r.needsUpstream || isResource && schemawalk.IsResourceField(name)
		}
	}
	r.needsUpstream = r.needsUpstream || level.ValueValidation != nil && slices.ContainsFunc(level.ValueValidation.AllOf, hasRules)
	if n.own == nil && n.items == nil && n.additional == nil && n.properties == nil {
		return nil
	}
	return new(n)
}

func hasRules(nested schema.NestedValueValidation) bool {
	return len(nested.XValidations) > 0 || slices.ContainsFunc(nested.AllOf, hasRules) ||
		nested.Items != nil && hasRules(*nested.Items) ||
		nested.AdditionalProperties != nil && hasRules(*nested.AdditionalProperties) ||
		slices.ContainsFunc(slices.Collect(maps.Values(nested.Properties)), hasRules)
}

// Exist reports whether a level of the schema has a rule of its own.
func (r *Rules) Exist() bool { return r.root != nil }

// Hold is true only if every rule is true for a new object, within upstream's
// limits of cost. Those limits also bound the time that it takes.
func (r *Rules) Hold(object map[string]any) bool {
	if r.needsUpstream {
		return false
	}
	r.first.Do(func() { r.compileFor(object) })
	budget := int64(celconfig.RuntimeCELCostBudget)
	small := sync.OnceValue(func() bool { return isSmall(object) })
	return r.root.all(object, func(level *ruleNode, value any) bool {
		cost, hold := level.own().run(value, budget, small)
		budget -= cost
		return hold && budget > 0
	})
}

// compileFor compiles the rules that an object needs, on all cores. Compiling takes most of a short run.
func (r *Rules) compileFor(object map[string]any) {
	var compiling sync.WaitGroup
	defer compiling.Wait()
	started := map[*ruleNode]bool{}
	r.root.all(object, func(level *ruleNode, _ any) bool {
		if !started[level] {
			started[level] = true
			compiling.Go(func() {
				defer func() { _ = recover() }() // own panics again for the request that needs it
				level.own()
			})
		}
		return true
	})
}

// all says whether a test passes for each value that has rules.
func (n *ruleNode) all(value any, test func(*ruleNode, any) bool) bool {
	if n == nil || value == nil {
		return true
	}
	if n.own != nil && !test(n, value) {
		return false
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if !n.items.all(item, test) {
				return false
			}
		}
	case map[string]any:
		for name, field := range value {
			if !n.additional.all(field, test) || !n.properties[name].all(field, test) {
				return false
			}
		}
	}
	return true
}
