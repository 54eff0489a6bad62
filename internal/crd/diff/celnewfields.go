package diff

import (
	"maps"
	"slices"

	"github.com/google/cel-go/common/ast"
	"github.com/google/cel-go/common/operators"

	"github.com/crdkit/crdkit/internal/crd/schemawalk"
)

// holdsWithoutNewFields reports whether a rule is true of any object that has only the old fields
// and enum values, and mentions a new one.
func (n *node) holdsWithoutNewFields(r celRule) bool {
	if r.tree == nil {
		return false
	}
	s := scope{variables: map[string]*node{"self": n}, present: map[string]bool{}, usesNew: new(bool)}
	if !r.optionalOldSelf() {
		s.variables["oldSelf"] = n
	}
	return s.evaluate(r.tree) == true && *s.usesNew
}

// scope evaluates a rule as far as it can be from the old schema alone.
type scope struct {
	variables map[string]*node
	// present holds the selections, in canonical form, that an earlier has() has shown to exist.
	present map[string]bool
	// usesNew is set on meeting a new field or enum value.
	usesNew *bool
}

// evaluate gives a constant, or nil for what depends on the object or may fail.
func (s scope) evaluate(e ast.Expr) any {
	if e.Kind() == ast.LiteralKind {
		switch value := e.AsLiteral().Value().(type) {
		case bool, int64, string:
			return value
		}
		return nil
	}
	call := e.AsCall()
	switch function, arguments := call.FunctionName(), call.Args(); {
	case function == operators.Has && len(arguments) == 1 && s.absent(arguments[0]),
		function == "hasValue" && s.absent(call.Target()):
		*s.usesNew = true
		return false
	case function == operators.Has && s.tested(e) != nil && s.resolve(arguments[0]) != nil:
		return true
	case function == "orValue" && len(arguments) == 1 && s.absent(call.Target()):
		*s.usesNew = true
		return s.evaluate(arguments[0])
	case function == operators.LogicalNot:
		if value, ok := s.evaluate(arguments[0]).(bool); ok {
			return !value
		}
	case function == operators.LogicalAnd, function == operators.LogicalOr:
		return s.chain(operands(e), function == operators.LogicalOr)
	case function == operators.Conditional:
		return s.choose(arguments[0], arguments[1], arguments[2])
	case function == operators.Equals, function == operators.NotEquals:
		if left, right := s.evaluate(arguments[0]), s.evaluate(arguments[1]); left != nil && right != nil {
			return (left == right) == (function == operators.Equals)
		}
		if s.isNewValue(arguments[0], arguments[1]) || s.isNewValue(arguments[1], arguments[0]) {
			*s.usesNew = true
			return function == operators.NotEquals
		}
	case function == operators.LessEquals:
		left, leftKnown := s.evaluate(arguments[0]).(int64)
		if right, ok := s.evaluate(arguments[1]).(int64); ok && leftKnown {
			return left <= right
		}
	case function == "size" && functionOf(call.Target()) == "filter" && s.forEachItem(call.Target().AsCall()) == false:
		return int64(0)
	case function == "all" && s.forEachItem(call) == true:
		return true
	case function == "exists" && s.forEachItem(call) == false:
		return false
	}
	return nil
}

// chain evaluates the terms of || (deciding is true) or of && (deciding is false).
// In CEL the deciding value also outweighs an error.
func (s scope) chain(terms []ast.Expr, deciding bool) any {
	var result any = !deciding
	for _, term := range terms {
		if value := s.evaluate(term); value == deciding {
			// The later terms still count for usesNew.
			result = deciding
		} else if value == nil && result != deciding {
			result = nil
		}
		s = s.assuming(term, !deciding)
	}
	return result
}

func (s scope) choose(condition, yes, no ast.Expr) any {
	ifYes, ifNo := s.assuming(condition, true).evaluate(yes), s.assuming(condition, false).evaluate(no)
	switch value := s.evaluate(condition); {
	case value == true:
		return ifYes
	case value == false:
		return ifNo
	case ifYes == ifNo && s.tested(condition) != nil:
		return ifYes
	}
	return nil
}

// tested is the selection in a has() that cannot fail.
func (s scope) tested(e ast.Expr) ast.Expr {
	if arguments := e.AsCall().Args(); functionOf(e) == operators.Has && len(arguments) == 1 {
		if from, _, ok := selection(arguments[0]); ok && s.resolve(from) != nil {
			return arguments[0]
		}
	}
	return nil
}

func (s scope) assuming(condition ast.Expr, outcome bool) scope {
	if functionOf(condition) == operators.LogicalNot {
		return s.assuming(condition.AsCall().Args()[0], !outcome)
	}
	if field := s.tested(condition); field != nil && outcome {
		s.present = maps.Clone(s.present)
		s.present[canonicalForm(field, nil, 0)] = true
	}
	return s
}

// forEachItem is the value of a comprehension's body, if that is the same for every item of a list.
func (s scope) forEachItem(call ast.CallExpr) any {
	list, names := s.resolve(call.Target()), loopVariables(call)
	if list == nil || list.old.Type != "array" || len(names) != 1 || len(call.Args()) != 2 {
		return nil
	}
	items := list.child(schemawalk.Items)
	if _, shadows := s.variables[names[0]]; shadows || !items.hasValues() {
		return nil
	}
	s.variables = maps.Clone(s.variables)
	s.variables[names[0]] = items
	return s.evaluate(call.Args()[1])
}

// isNewValue reports whether a string is one that a field's enum has only now gained.
func (s scope) isNewValue(selected, value ast.Expr) bool {
	field := s.resolve(selected)
	text, ok := s.evaluate(value).(string)
	return ok && field != nil && len(field.old.Enum) > 0 &&
		!slices.Contains(showEach(field.old.Enum), show(text)) && slices.Contains(showEach(field.current.Enum), show(text))
}

func (s scope) absent(e ast.Expr) bool {
	from, name, ok := selection(e)
	if !ok {
		return false
	}
	parent := s.resolve(from)
	return parent != nil && parent.old.Type == "object" && parent.isNewField(name)
}

// resolve is the field that an expression stands for, if it is sure to be there.
func (s scope) resolve(e ast.Expr) *node {
	if e.Kind() == ast.IdentKind {
		return s.variables[e.AsIdent()]
	}
	from, name, ok := selection(e)
	if !ok {
		return nil
	}
	parent := s.resolve(from)
	if parent == nil || !parent.alwaysHadField(name) && !s.present[canonicalForm(e, nil, 0)] {
		return nil
	}
	if field := parent.property(name); field.hasValues() {
		return field
	}
	return nil
}

// hasValues reports whether a field is in both schemas and is never null.
func (n *node) hasValues() bool {
	return n.old != nil && n.current != nil && !n.old.Nullable && !n.current.Nullable
}
