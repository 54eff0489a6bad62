package lint

import (
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/apiserver/pkg/cel/environment"

	"github.com/crdkit/crdkit/internal/crd/schemawalk"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

// celRule is a validation rule with what upstream's compiler knows of it.
type celRule struct {
	apiextensionsv1.ValidationRule
	on          *node
	field       string
	usesOldSelf bool
	// cost is the estimate for all the values that the rule can run on. A float cannot overflow.
	cost, messageCost float64
}

// compileRules walks a schema as upstream's validation of a CRD does.
func compileRules(v version) (rules []celRule) {
	environments := environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())
	var walk func(*node, *apiextensions.JSONSchemaProps, *validation.CELSchemaContext)
	walk = func(n *node, s *apiextensions.JSONSchemaProps, scope *validation.CELSchemaContext) {
		rules = append(rules, compileOwnRules(n, scope, environments)...)
		for _, child := range n.children {
			switch {
			case child == n.items:
				walk(child, s.Items.Schema, scope.ChildItemsContext(s.Items.Schema))
			case child != n.values:
				property := s.Properties[child.name]
				walk(child, &property, scope.ChildPropertyContext(&property, child.name))
			case child.schema != schemawalk.AnyValue:
				walk(child, s.AdditionalProperties.Schema, scope.ChildAdditionalPropertiesContext(s.AdditionalProperties.Schema))
			}
		}
	}
	walk(v.root, &v.internal, validation.RootCELContext(&v.internal))
	return rules
}

// compileOwnRules skips rules that do not compile, since the server has already reported them.
func compileOwnRules(n *node, scope *validation.CELSchemaContext, environments *environment.EnvSet) (rules []celRule) {
	if len(n.XValidations) == 0 {
		return nil
	}
	types, err := scope.TypeInfo()
	if err != nil || types == nil {
		return nil
	}
	results, err := cel.Compile(types.Schema, types.DeclType, celconfig.PerCallLimit, environments, cel.NewExpressionsEnvLoader())
	if err != nil {
		return nil
	}
	for i, result := range results {
		runs := result.MaxCardinality
		if scope.MaxCardinality != nil {
			runs = *scope.MaxCardinality
		}
		rules = append(rules, celRule{
			ValidationRule: n.XValidations[i], on: n, field: fmt.Sprintf("%s.x-kubernetes-validations[%d]", n.field, i),
			usesOldSelf: result.UsesOldSelf,
			cost:        float64(result.MaxCost) * float64(runs), messageCost: float64(result.MessageExpressionMaxCost),
		})
	}
	return rules
}

var selection = lazyregexp.New(`\.\??\s*(\w+)`)

// selects reports whether an expression selects a field of this name, on any value.
func selects(expression, name string) bool {
	escaped, _ := apiservercel.Escape(name)
	return slices.ContainsFunc(selection().FindAllStringSubmatch(expression, -1), func(match []string) bool {
		return match[1] == name || match[1] == escaped
	})
}
