package dryrun

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/admission/plugin/cel"
	"k8s.io/apiserver/pkg/admission/plugin/policy/generic"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/admission/plugin/policy/mutating/patch"
	"k8s.io/apiserver/pkg/admission/plugin/policy/validating"
	"k8s.io/apiserver/pkg/admission/plugin/webhook/matchconditions"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/features"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/tools/cache"
)

// Each of upstream's two policy plugins is a source of compiled policies and a dispatcher,
// which decides. This file replaces the sources. Upstream's compile in the background, have
// to be polled, and list the policies in a random order.

func loadMutatingPolicies(ctx context.Context, l *loader) []mutating.PolicyHook {
	if !utilfeature.DefaultFeatureGate.Enabled(features.MutatingAdmissionPolicy) {
		return nil
	}
	return loadHooks(ctx, l, "MutatingAdmissionPolicy", mutating.NewMutatingAdmissionPolicyAccessor, mutating.NewMutatingAdmissionPolicyBindingAccessor, compileMutating)
}

func loadValidatingPolicies(ctx context.Context, l *loader) []validating.PolicyHook {
	return loadHooks(ctx, l, "ValidatingAdmissionPolicy", validating.NewValidatingAdmissionPolicyAccessor, validating.NewValidatingAdmissionPolicyBindingAccessor, compileValidating)
}

// loadHooks returns a hook for each binding, by the name of its policy and then its own.
func loadHooks[P, B runtime.Object, E generic.Evaluator](ctx context.Context, l *loader, kind string,
	policyOf func(P) generic.PolicyAccessor, bindingOf func(B) generic.BindingAccessor, compile func(P) E,
) (hooks []generic.PolicyHook[P, B, E]) {
	policies := map[string]P{}
	for _, policy := range load[P](ctx, l, schema.GroupKind{Group: admissionv1.GroupName, Kind: kind}) {
		policies[policyOf(policy).GetName()] = policy
	}
	bindings := load[B](ctx, l, schema.GroupKind{Group: admissionv1.GroupName, Kind: kind + "Binding"})
	slices.SortFunc(bindings, func(a, b B) int {
		first, second := bindingOf(a), bindingOf(b)
		return cmp.Or(cmp.Compare(first.GetPolicyName().Name, second.GetPolicyName().Name), cmp.Compare(first.GetName(), second.GetName()))
	})
	for _, binding := range bindings {
		policy, ok := policies[bindingOf(binding).GetPolicyName().Name]
		if !ok {
			continue
		}
		evaluator, ok := l.shared.evaluators.Load(policy)
		if !ok {
			evaluator = compile(policy)
			l.shared.evaluators.Store(policy, evaluator)
		}
		hook := generic.PolicyHook[P, B, E]{Policy: policy, Bindings: []B{binding}, Evaluator: evaluator.(E)}
		if wanted := policyOf(policy).GetParamKind(); wanted != nil {
			hook.ParamInformer, hook.ParamScope, hook.ConfigurationError = l.loadParameters(ctx, wanted)
		}
		hooks = append(hooks, hook)
	}
	return hooks
}

// loadParameters returns the error that upstream gives if the kind is not served.
func (l *loader) loadParameters(ctx context.Context, wanted *admissionv1.ParamKind) (parameters, meta.RESTScope, error) {
	resource, err := l.server.Resource(ctx, wanted.APIVersion, wanted.Kind)
	if err != nil {
		return parameters{}, nil, fmt.Errorf("failed to find resource referenced by paramKind: '%v'", schema.FromAPIVersionAndKind(wanted.APIVersion, wanted.Kind))
	}
	indexer, ok := l.parameters[resource.kind.GroupKind()]
	if !ok {
		indexer = sortedIndexer{cache.NewIndexer(cache.MetaNamespaceKeyFunc, cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc})}
		for _, object := range load[runtime.Object](ctx, l, resource.kind.GroupKind()) {
			l.err = cmp.Or(l.err, indexer.Add(object))
		}
		put(&l.parameters, resource.kind.GroupKind(), indexer)
	}
	scope := meta.RESTScopeRoot
	if resource.Namespaced() {
		scope = meta.RESTScopeNamespace
	}
	return parameters{indexer, resource.resource.GroupResource()}, scope, nil
}

// parameters is an informers.GenericInformer over objects that are already loaded.
type parameters struct {
	indexer  cache.Indexer
	resource schema.GroupResource
}

func (p parameters) Informer() cache.SharedIndexInformer { return syncedInformer{} }
func (p parameters) Lister() cache.GenericLister {
	return cache.NewGenericLister(p.indexer, p.resource)
}

// syncedInformer never runs. Upstream only asks it whether its cache is complete.
type syncedInformer struct{ cache.SharedIndexInformer }

func (syncedInformer) HasSynced() bool { return true }

// sortedIndexer lists by name, so that a binding's parameters mutate in the same order in every run.
type sortedIndexer struct{ cache.Indexer }

func (s sortedIndexer) List() []any { return sortedByName(s.Indexer.List()) }

func (s sortedIndexer) Index(name string, object any) ([]any, error) {
	objects, err := s.Indexer.Index(name, object)
	return sortedByName(objects), err
}

func sortedByName(objects []any) []any {
	type named interface{ GetName() string }
	slices.SortFunc(objects, func(a, b any) int { return cmp.Compare(a.(named).GetName(), b.(named).GetName()) })
	return objects
}

// policyCompiler is upstream's compiler, with one policy's variables and match conditions.
type policyCompiler struct {
	*cel.CompositedCompiler
	declared cel.OptionalVariableDeclarations
	matcher  matchconditions.Matcher
}

func newPolicyCompiler(policy generic.PolicyAccessor, variables []admissionv1.Variable, conditions []admissionv1.MatchCondition) (*policyCompiler, error) {
	compiler, err := cel.NewCompositedCompiler(environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()))
	if err != nil {
		return nil, err
	}
	c := &policyCompiler{CompositedCompiler: compiler, declared: cel.OptionalVariableDeclarations{HasParams: policy.GetParamKind() != nil, HasAuthorizer: true}}
	for _, variable := range variables {
		c.CompileAndStoreVariable(&validating.Variable{Name: variable.Name, Expression: variable.Expression}, c.declared, environment.StoredExpressions)
	}
	var expressions []cel.ExpressionAccessor
	for _, condition := range conditions {
		expressions = append(expressions, new(matchconditions.MatchCondition(condition)))
	}
	if len(expressions) > 0 {
		c.matcher = matchconditions.NewMatcher(c.conditions(expressions), policy.GetFailurePolicy(), "policy", "validate", policy.GetName())
	}
	return c, nil
}

func (c *policyCompiler) conditions(expressions []cel.ExpressionAccessor) cel.ConditionEvaluator {
	return c.CompileCondition(expressions, c.declared, environment.StoredExpressions)
}

func compileMutating(policy *mutating.Policy) mutating.PolicyEvaluator {
	c, err := newPolicyCompiler(mutating.NewMutatingAdmissionPolicyAccessor(policy), policy.Spec.Variables, policy.Spec.MatchConditions)
	if err != nil {
		return mutating.PolicyEvaluator{Error: err}
	}
	c.declared.HasPatchTypes = true
	compile := func(expression cel.ExpressionAccessor) cel.MutatingEvaluator {
		return c.CompileMutatingEvaluator(expression, c.declared, environment.StoredExpressions)
	}
	evaluator := mutating.PolicyEvaluator{Matcher: c.matcher, CompositedCompiler: c.CompositedCompiler}
	for _, mutation := range policy.Spec.Mutations {
		switch mutation.PatchType {
		case admissionv1.PatchTypeJSONPatch:
			evaluator.Mutators = append(evaluator.Mutators, patch.NewJSONPatcher(compile(&patch.JSONPatchCondition{Expression: mutation.JSONPatch.Expression})))
		case admissionv1.PatchTypeApplyConfiguration:
			evaluator.Mutators = append(evaluator.Mutators, patch.NewApplyConfigurationPatcher(compile(&patch.ApplyConfigurationCondition{Expression: mutation.ApplyConfiguration.Expression})))
		}
	}
	return evaluator
}

func compileValidating(policy *validating.Policy) validating.Validator {
	spec := policy.Spec
	c, err := newPolicyCompiler(validating.NewValidatingAdmissionPolicyAccessor(policy), spec.Variables, spec.MatchConditions)
	if err != nil {
		return validating.NewValidator(nil, nil, nil, nil, spec.FailurePolicy, err)
	}
	var rules, annotations []cel.ExpressionAccessor
	messages := make([]cel.ExpressionAccessor, len(spec.Validations))
	for i, rule := range spec.Validations {
		rules = append(rules, &validating.ValidationCondition{Expression: rule.Expression, Message: rule.Message, Reason: rule.Reason})
		if rule.MessageExpression != "" {
			messages[i] = &validating.MessageExpressionCondition{MessageExpression: rule.MessageExpression}
		}
	}
	for _, annotation := range spec.AuditAnnotations {
		annotations = append(annotations, &validating.AuditAnnotationCondition{Key: annotation.Key, ValueExpression: annotation.ValueExpression})
	}
	compiledRules, compiledAnnotations := c.conditions(rules), c.conditions(annotations)
	c.declared.HasAuthorizer = false
	return validating.NewValidator(compiledRules, c.matcher, compiledAnnotations, c.conditions(messages), spec.FailurePolicy, nil)
}
