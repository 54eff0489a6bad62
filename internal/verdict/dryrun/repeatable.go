package dryrun

import (
	"maps"
	"math"
	"math/bits"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	crdvalidation "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/validation"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"k8s.io/apiserver/pkg/cel/environment"
	"k8s.io/apiserver/pkg/storage/names"
	"k8s.io/utils/ptr"

	"github.com/crdkit/crdkit/internal/text/upstream"
)

// Parts of the server's answer are random, or follow the order of Go's maps. This
// file makes them the same in every run.

const maskedUID = "00000000-0000-0000-0000-000000000000"

// maskRandomValues replaces the UID and the name that the server generated.
func (w *write) maskRandomValues(causes []Cause, generateName string) {
	if len(causes) == 0 {
		return
	}
	prefix := strings.ToValidUTF8(generateName[:min(len(generateName), names.MaxGeneratedNameLength)], "")
	// If validation fails, storage does not tell which name it generated.
	var quotedName *regexp.Regexp
	if generateName != "" {
		quotedName = regexp.MustCompile(`("` + regexp.QuoteMeta(prefix) + `)[bcdfghjklmnpqrstvwxz2456789]{5}"`)
	}
	for i := range causes {
		for _, text := range []*string{&causes[i].Message, &causes[i].Hint} {
			*text = upstream.ReplaceJobUID(*text, maskedUID)
			if w.generatedUID != "" {
				*text = strings.ReplaceAll(*text, w.generatedUID, maskedUID)
			}
			if w.generatedName != "" {
				*text = strings.ReplaceAll(*text, w.generatedName, prefix+"xxxxx")
			}
			if quotedName != nil {
				*text = quotedName.ReplaceAllString(*text, `${1}xxxxx"`)
			}
		}
	}
}

// withoutPartialRuleResults handles CEL rules that the server gave up on because of their
// cost. Which rules ran before that is random, and so is the field where the total ran out.
func withoutPartialRuleResults(causes []Cause) []Cause {
	i := slices.IndexFunc(causes, func(c Cause) bool { return upstream.RulesAborted(c.Message) })
	if i < 0 {
		return causes
	}
	aborted := causes[i]
	if strings.HasSuffix(aborted.Message, upstream.OutOfCostBudget) {
		aborted = Cause{Rule: aborted.Rule, Message: upstream.OutOfCostBudget}
	}
	return []Cause{aborted}
}

// withTiedCostContributors handles a CRD whose rules cost too much in total. The server
// names the four most expensive, and picks at random among equals. This adds those equals.
func (w *write) withTiedCostContributors(causes []Cause) []Cause {
	crd, ok := w.object.(*apiextensions.CustomResourceDefinition)
	if !ok || !slices.ContainsFunc(causes, func(c Cause) bool { return upstream.CostContributor(c.Message) }) {
		return causes
	}
	schemas := map[*field.Path]*apiextensions.CustomResourceValidation{field.NewPath("spec", "validation"): crd.Spec.Validation}
	for i, version := range crd.Spec.Versions {
		schemas[field.NewPath("spec", "versions").Index(i).Child("schema")] = version.Schema
	}
	for path, schema := range schemas {
		if schema == nil || schema.OpenAPIV3Schema == nil {
			continue
		}
		costs := map[string]uint64{}
		estimateCosts(costs, path.Child("openAPIV3Schema"), schema.OpenAPIV3Schema, crdvalidation.RootCELContext(schema.OpenAPIV3Schema))
		named := map[uint64]Cause{}
		for _, cause := range causes {
			if cost, ok := costs[cause.Field]; ok && upstream.CostContributor(cause.Message) {
				named[cost] = cause
				delete(costs, cause.Field)
			}
		}
		for _, rule := range slices.Sorted(maps.Keys(costs)) {
			if cause, ok := named[costs[rule]]; ok {
				cause.Field = rule
				causes = append(causes, cause)
			}
		}
	}
	return causes
}

// estimateCosts records the cost of each expression by its path, as CRD validation counts it.
func estimateCosts(costs map[string]uint64, path *field.Path, schema *apiextensions.JSONSchemaProps, level *crdvalidation.CELSchemaContext) {
	if len(schema.XValidations) > 0 {
		if types, err := level.TypeInfo(); err == nil && types != nil {
			// The server has already reported any error.
			results, _ := cel.Compile(types.Schema, types.DeclType, celconfig.PerCallLimit,
				environment.MustBaseEnvSet(environment.DefaultCompatibilityVersion()), cel.NewExpressionsEnvLoader())
			for i, result := range results {
				overflow, cost := bits.Mul64(result.MaxCost, ptr.Deref(level.MaxCardinality, result.MaxCardinality))
				if overflow > 0 {
					cost = math.MaxUint64
				}
				rule := path.Child("x-kubernetes-validations").Index(i)
				costs[rule.Child("rule").String()], costs[rule.Child("messageExpression").String()] = cost, result.MessageExpressionMaxCost
			}
		}
	}
	for name, property := range schema.Properties {
		estimateCosts(costs, path.Child("properties").Key(name), &property, level.ChildPropertyContext(&property, name))
	}
	if schema.Items != nil && schema.Items.Schema != nil {
		estimateCosts(costs, path.Child("items"), schema.Items.Schema, level.ChildItemsContext(schema.Items.Schema))
	}
	if values := schema.AdditionalProperties; values != nil && values.Schema != nil {
		estimateCosts(costs, path.Child("additionalProperties"), values.Schema, level.ChildAdditionalPropertiesContext(values.Schema))
	}
}
