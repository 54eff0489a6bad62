package fastpath

import (
	"sync"
	"sync/atomic"

	celgo "github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/interpreter"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel/model"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/common"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/utils/ptr"
)

// trackedRuns is how often a level's rules run before it pays to compile them a second time, untracked.
const trackedRuns = 100

// programs are the rules that run on a create at one level, as upstream compiles them.
type programs struct {
	all           []program
	schema        common.Schema
	compileFailed bool
	runs          atomic.Int64
}

type program struct {
	tracked   celgo.Program
	untracked func() *untrackedRule
}

func baseEnvironments() *environment.EnvSet {
	return environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion())
}

// recordingLoader keeps the environment in which upstream compiles each rule.
type recordingLoader struct {
	cel.EnvLoader
	byRule map[string]*celgo.Env
}

func (l recordingLoader) RuleEnv(set *environment.EnvSet, rule string) *celgo.Env {
	l.byRule[rule] = l.EnvLoader.RuleEnv(set, rule)
	return l.byRule[rule]
}

func compile(level *schema.Structural, isResource bool) *programs {
	loader := recordingLoader{cel.StoredExpressionsEnvLoader(), map[string]*celgo.Env{}}
	results, err := cel.Compile(level, model.SchemaDeclType(level, isResource), celconfig.PerCallLimit, baseEnvironments(), loader)
	p := &programs{schema: cacheChildren(&model.Structural{Structural: level}), compileFailed: err != nil}
	if isResource {
		p.schema = p.schema.WithTypeAndObjectMeta()
	}
	for i, result := range results {
		p.compileFailed = p.compileFailed || result.Error != nil
		if rule := level.XValidations[i]; result.Program != nil && (!result.UsesOldSelf || ptr.Deref(rule.OptionalOldSelf, false)) {
			env := loader.byRule[rule.Rule]
			p.all = append(p.all, program{result.Program, sync.OnceValue(func() *untrackedRule { return newUntrackedRule(env, rule.Rule) })})
		}
	}
	return p
}

// run says whether all rules are true for a value, and what that cost at most.
func (p *programs) run(value any, budget int64, small func() bool) (cost int64, hold bool) {
	variables := &createVariables{common.UnstructuredToVal(value, p.schema)}
	mayEstimate := (p.runs.Load() >= trackedRuns || p.runs.Add(1) >= trackedRuns) && small()
	for _, program := range p.all {
		// Estimates are far too high, so they leave half of the budget to the real costs.
		if mayEstimate {
			if rule := program.untracked(); rule != nil && budget-cost-rule.maxCost > celconfig.RuntimeCELCostBudget/2 && rule.holds(variables) {
				cost += rule.maxCost
				continue
			}
		}
		result, details, err := program.tracked.Eval(variables)
		if err != nil || result != types.True || details.ActualCost() == nil {
			return cost, false
		}
		if cost += int64(*details.ActualCost()); cost >= budget {
			return cost, false
		}
	}
	return cost, !p.compileFailed
}

// createVariables holds the variables of a rule when there is no old object.
type createVariables struct{ self ref.Val }

func (c *createVariables) ResolveName(name string) (any, bool) {
	switch name {
	case cel.ScopedVarName:
		return c.self, true
	case cel.OldScopedVarName:
		return types.OptionalNone, true
	}
	return nil, false
}

func (*createVariables) Parent() interpreter.Activation { return nil }
