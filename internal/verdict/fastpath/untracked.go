package fastpath

import (
	"strings"
	"sync"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/checker"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/library"
)

// Tracking a rule's cost takes longer than the rule itself. For a small object, upstream's static
// estimate often proves that the cost is within the limits, and the rule can then run untracked.

const (
	smallList, smallMap, smallString = 16, 64, 512
	// estimateMargin allows for functions whose estimate is lower than their real cost.
	estimateMargin = 4
)

// isSmall says whether a value and all within it have the sizes that smallSizes assumes.
func isSmall(value any) bool {
	switch value := value.(type) {
	case string:
		return len(value) <= smallString
	case []any:
		for _, item := range value {
			if !isSmall(item) {
				return false
			}
		}
		return len(value) <= smallList
	case map[string]any:
		for name, field := range value {
			if len(name) > smallString || !isSmall(field) {
				return false
			}
		}
		return len(value) <= smallMap
	}
	return true
}

// smallSizes tells the cost estimator the sizes of the parts of a small object.
type smallSizes struct{}

func (smallSizes) EstimateSize(node checker.AstNode) *checker.SizeEstimate {
	if path := node.Path(); len(path) == 0 || path[0] != cel.ScopedVarName {
		return nil
	}
	switch node.Type().Kind() {
	case types.ListKind:
		return &checker.SizeEstimate{Max: smallList}
	case types.MapKind, types.StructKind:
		return &checker.SizeEstimate{Max: smallMap}
	}
	return &checker.SizeEstimate{Max: smallString}
}

func (smallSizes) EstimateCallCost(string, string, *checker.AstNode, []checker.AstNode) *checker.CallEstimate {
	return nil
}

// cautiousEstimator is upstream's, except for the calls whose estimate can be far below their real cost.
type cautiousEstimator struct{ *library.CostEstimator }

func (e cautiousEstimator) EstimateCallCost(function, overload string, target *checker.AstNode, args []checker.AstNode) *checker.CallEstimate {
	switch function {
	case "isSorted", "sum", "max", "min", "indexOf", "lastIndexOf", "includes", "join":
		// The real cost counts all that is nested in the list, and the estimate does not.
		if target != nil && !isFlat((*target).Type()) {
			return &checker.CallEstimate{CostEstimate: checker.UnknownCostEstimate()}
		}
	}
	return e.CostEstimator.EstimateCallCost(function, overload, target, args)
}

// isFlat reports whether a type is a scalar, or a list of scalars.
func isFlat(t *types.Type) bool {
	if t.Kind() == types.ListKind {
		t = t.Parameters()[0]
	}
	switch t.Kind() {
	case types.BoolKind, types.BytesKind, types.DoubleKind, types.DurationKind, types.IntKind, types.StringKind, types.TimestampKind, types.UintKind:
		return true
	}
	return false
}

// growsCollection reports whether a rule calls a function whose result can have many more
// items than its input. The estimate of a loop over that result assumes that it has as many.
func growsCollection(checked *celgo.Ast) bool {
	for _, reference := range checked.NativeRep().ReferenceMap() {
		for _, overload := range reference.OverloadIDs {
			if strings.HasPrefix(overload, "list_flatten") || overload == "@mapInsert_map_map" {
				return true
			}
		}
	}
	return false
}

// untrackedRule is a rule that is known to cost at most maxCost on a small object.
type untrackedRule struct {
	program interpreter.InterpretableV2
	maxCost int64
}

// newUntrackedRule returns nil unless the rule is cheap. Upstream's environments turn tracking on
// for every program, so this takes the steps of cel.Env.Program, without that one.
func newUntrackedRule(env *celgo.Env, rule string) *untrackedRule {
	checked, issues := env.Compile(rule)
	if issues.Err() != nil || growsCollection(checked) {
		return nil
	}
	estimate, err := env.EstimateCost(checked, cautiousEstimator{&library.CostEstimator{SizeEstimator: smallSizes{}}})
	if err != nil || estimate.Max > celconfig.PerCallLimit/estimateMargin {
		return nil
	}
	functions, err := storedFunctions()
	if err != nil {
		return nil
	}
	provider, adapter := env.CELTypeProvider(), env.CELTypeAdapter()
	planner := interpreter.NewInterpreter(functions, env.Container, provider, adapter, interpreter.NewAttributeFactory(env.Container, adapter, provider))
	program, err := planner.NewInterpretable(checked.NativeRep(), interpreter.Optimize(),
		interpreter.CompileRegexConstants(interpreter.MatchesRegexOptimization, library.FindRegexOptimization, library.FindAllRegexOptimization))
	if err != nil {
		return nil
	}
	return &untrackedRule{program, int64(estimate.Max) * estimateMargin}
}

// storedFunctions are those of every rule's environment.
var storedFunctions = sync.OnceValues(func() (interpreter.Dispatcher, error) {
	dispatcher := interpreter.NewDispatcher()
	for _, function := range baseEnvironments().StoredExpressionsEnv().Functions() {
		bindings, err := function.Bindings()
		if err == nil {
			err = dispatcher.Add(bindings...)
		}
		if err != nil {
			return nil, err
		}
	}
	return dispatcher, nil
})

// holds is false for an error, too. The tracked program then decides.
func (r *untrackedRule) holds(variables interpreter.Activation) bool {
	defer func() { _ = recover() }() // as cel.Program does
	return r.program.Eval(variables) == types.True
}
