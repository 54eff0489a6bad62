package fastpath

import (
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

// programs are the rules that run on a create at one level, as upstream compiles them.
type programs struct {
	all           []celgo.Program
	schema        common.Schema
	compileFailed bool
}

func compile(level *schema.Structural, isResource bool) programs {
	results, err := cel.Compile(level, model.SchemaDeclType(level, isResource), celconfig.PerCallLimit,
		environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()), cel.StoredExpressionsEnvLoader())
	p := programs{schema: cacheChildren(&model.Structural{Structural: level}), compileFailed: err != nil}
	if isResource {
		p.schema = p.schema.WithTypeAndObjectMeta()
	}
	for i, result := range results {
		p.compileFailed = p.compileFailed || result.Error != nil
		if result.Program != nil && (!result.UsesOldSelf || ptr.Deref(level.XValidations[i].OptionalOldSelf, false)) {
			p.all = append(p.all, result.Program)
		}
	}
	return p
}

// run says whether all rules are true for a value, and what that cost.
func (p programs) run(value any, budget int64) (cost int64, hold bool) {
	variables := &createVariables{common.UnstructuredToVal(value, p.schema)}
	for _, program := range p.all {
		result, details, err := program.Eval(variables)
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
