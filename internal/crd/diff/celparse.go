package diff

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/google/cel-go/common"
	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"
	"github.com/google/cel-go/parser"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apiservercel "k8s.io/apiserver/pkg/cel"
	"k8s.io/utils/ptr"
)

// celRule is a rule with its syntax tree. Macros stay calls: equal calls have
// equal expansions, whichever macros a release of Kubernetes has.
type celRule struct {
	apiextensionsv1.ValidationRule
	// tree is nil if the rule does not parse.
	tree ast.Expr
	// canonical is the same for rules that differ only in how they are written.
	canonical string
	index     int
}

func parseRules(s *schema) (rules []celRule) {
	for i, validation := range s.XValidations {
		r := celRule{ValidationRule: validation, canonical: "unparsed " + validation.Rule, index: i}
		if p, err := parser.NewParser(parser.EnableOptionalSyntax(true), parser.EnableIdentEscapeSyntax(true)); err == nil {
			if parsed, issues := p.Parse(common.NewTextSource(validation.Rule)); len(issues.GetErrors()) == 0 {
				r.tree = parsed.Expr()
				r.canonical = canonicalForm(r.tree, nil, 0)
			}
		}
		if r.optionalOldSelf() {
			r.canonical += " optionalOldSelf"
		}
		rules = append(rules, r)
	}
	return rules
}

func (r celRule) optionalOldSelf() bool { return ptr.Deref(r.OptionalOldSelf, false) }

func showRule(r celRule) string {
	shown := showText(strings.Join(strings.Fields(r.Rule), " "))
	if r.optionalOldSelf() {
		shown += " (optionalOldSelf)"
	}
	return shown
}

// canonicalForm prints an expression in a normalized form, with variables renamed as given. Those of
// comprehensions are numbered; bound counts the ones in scope.
func canonicalForm(e ast.Expr, renamed map[string]string, bound int) string {
	each := func(list ...ast.Expr) string {
		parts := make([]string, len(list))
		for i, item := range list {
			parts[i] = canonicalForm(item, renamed, bound)
		}
		return strings.Join(parts, ",")
	}
	switch e.Kind() {
	case ast.IdentKind:
		if name, ok := renamed[e.AsIdent()]; ok {
			return name
		}
		return e.AsIdent()
	case ast.LiteralKind:
		return fmt.Sprintf("%T(%#v)", e.AsLiteral(), e.AsLiteral())
	case ast.SelectKind:
		return each(e.AsSelect().Operand()) + "." + e.AsSelect().FieldName()
	case ast.ListKind:
		return fmt.Sprintf("[%s]%v", each(e.AsList().Elements()...), e.AsList().OptionalIndices())
	case ast.MapKind:
		var entries []string
		for _, entry := range e.AsMap().Entries() {
			pair := entry.AsMapEntry()
			entries = append(entries, fmt.Sprint(each(pair.Key(), pair.Value()), pair.IsOptional()))
		}
		return "{" + strings.Join(entries, ";") + "}"
	case ast.CallKind:
		call := e.AsCall()
		if !call.IsMemberFunction() {
			return call.FunctionName() + "(" + each(operands(e)...) + ")"
		}
		target, inner := each(call.Target()), map[string]string{}
		maps.Copy(inner, renamed)
		for _, variable := range loopVariables(call) {
			inner[variable] = fmt.Sprint("$", bound)
			bound++
		}
		renamed = inner
		return target + "." + call.FunctionName() + "(" + each(call.Args()...) + ")"
	}
	text, err := parser.Unparse(e, nil)
	if err != nil {
		// Its address makes the rule differ from every other.
		return fmt.Sprintf("%p", e)
	}
	return text
}

// operands are a call's arguments, with a chain of && or of || as one list.
func operands(e ast.Expr) (list []ast.Expr) {
	function := functionOf(e)
	for _, argument := range e.AsCall().Args() {
		if functionOf(argument) == function && (function == operators.LogicalAnd || function == operators.LogicalOr) {
			list = append(list, operands(argument)...)
		} else {
			list = append(list, argument)
		}
	}
	return list
}

// functionOf is empty for what is not a call.
func functionOf(e ast.Expr) string { return e.AsCall().FunctionName() }

func loopVariables(call ast.CallExpr) (names []string) {
	count := 0
	switch call.FunctionName() {
	case "all", "exists", "exists_one", "existsOne":
		count = len(call.Args()) - 1
	case "map", "filter", "sortBy", "optMap", "optFlatMap":
		count = 1
	case "transformList", "transformMap", "transformMapEntry":
		count = 2
	}
	for i, argument := range call.Args() {
		if i < count && argument.Kind() == ast.IdentKind {
			names = append(names, argument.AsIdent())
		}
	}
	return names
}

// selection reads a.b and a.?b, and gives the name as the schema has it.
func selection(e ast.Expr) (from ast.Expr, name string, ok bool) {
	switch {
	case e.Kind() == ast.SelectKind:
		from, name = e.AsSelect().Operand(), e.AsSelect().FieldName()
	case functionOf(e) == operators.OptSelect:
		from, name = e.AsCall().Args()[0], fmt.Sprint(e.AsCall().Args()[1].AsLiteral())
	default:
		return nil, "", false
	}
	if unescaped, ok := apiservercel.Unescape(name); ok {
		name = unescaped
	}
	return from, name, true
}

// mayRead reports whether a rule may read a field, and says yes when unsure.
// The path leads from the rule's own field, with "" for items and values.
func (r celRule) mayRead(path []string) bool {
	if r.tree == nil {
		return true
	}
	// What is compared as a whole has all its fields read. "" is something without a name.
	selected, compared := map[string]bool{"": true}, map[string]bool{}
	ast.PreOrderVisit(r.tree, ast.NewExprVisitor(func(e ast.Expr) {
		if _, name, ok := selection(e); ok {
			selected[name] = true
		} else if e.Kind() == ast.LiteralKind {
			selected[fmt.Sprint(e.AsLiteral())] = true
		}
		sides := e.AsCall().Args()
		if slices.Contains([]string{operators.Equals, operators.NotEquals, operators.In}, functionOf(e)) &&
			all(sides, func(side ast.Expr) bool { return side.Kind() != ast.LiteralKind && functionOf(side) != operators.Has }) {
			for _, side := range sides {
				_, name, _ := selection(side)
				compared[name] = true
			}
		}
	}))
	for _, name := range path {
		if compared[""] || compared[name] {
			return true
		}
		if !selected[name] {
			return false
		}
	}
	return true
}
