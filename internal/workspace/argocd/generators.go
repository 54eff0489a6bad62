package argocd

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"dario.cat/mergo"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/crdkit/crdkit/internal/text/hint"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// parameters fill the template once.
type parameters struct {
	values map[string]any
	// written returns each list element or file that they come from.
	written []func() manifest.Node
}

// related adds the positions of the parameters to a position in a template.
func (p parameters) related(at manifest.Node) manifest.Node {
	for _, place := range p.written {
		if node := place(); node.Exists() {
			at = at.WithRelated(node.Position(), "with these parameters")
		}
	}
	return at
}

// generator is one item of a list of generators.
type generator struct {
	content map[string]any
	node    manifest.Node
}

var (
	supported = []string{"list", "git", "matrix", "merge"}
	// needs says what each of the other generators needs.
	needs = map[string]string{
		"clusters": "access to the cluster", "clusterDecisionResource": "access to the cluster", "plugin": "a plugin",
		"scmProvider": "access to a git provider's API", "pullRequest": "access to a git provider's API",
	}
)

// kinds returns the keys that each make parameters. Without any, it is one that is not supported.
func (from generator) kinds() []string {
	kinds := slices.DeleteFunc(slices.Sorted(maps.Keys(from.content)), func(key string) bool { return key == "selector" || from.content[key] == nil })
	if len(kinds) == 0 {
		return []string{""}
	}
	return kinds
}

// generatorSpec holds the fields of all the kinds that are supported.
type generatorSpec struct {
	Elements     []json.RawMessage `json:"elements"`
	ElementsYAML string            `json:"elementsYaml"`
	Generators   []map[string]any  `json:"generators"`
	MergeKeys    []string          `json:"mergeKeys"`
	gitGenerator
}

// maxNesting is how deep Argo CD's types let generators nest.
const maxNesting = 3

// generate follows the controller's Transform. outer, if set, is what the first generator of a matrix gave.
func (g *generation) generate(ctx context.Context, from generator, kind string, outer *parameters) (sets []parameters, err error) {
	if what, known := needs[kind]; known {
		return nil, unavailable("", "its %s generator needs %s", kind, what)
	} else if !slices.Contains(supported, kind) {
		return nil, unavailable("", "crdkit does not know its generator %q", kind)
	}
	content, at := from.content[kind], from.node.Nearest(kind)
	if len(at.Path())-len(g.spec.Path()) > 3*maxNesting {
		return nil, refuse(at, "", "Argo CD does not allow generators to be nested this deep")
	}
	if outer != nil && len(outer.values) > 0 {
		if content, err = g.templates.fillGenerator(content, *outer, at); err != nil {
			return nil, err
		}
	}
	var spec generatorSpec
	var selector *metav1.LabelSelector
	if convert(content, &spec) != nil || convert(from.content["selector"], &selector) != nil {
		return nil, unavailable("", "its %s generator is malformed", kind)
	}
	switch kind {
	case "list":
		sets, err = g.list(spec, at)
	case "git":
		sets, err = g.git(ctx, spec.gitGenerator, at)
	case "matrix":
		sets, err = g.matrix(ctx, spec, at)
	case "merge":
		sets, err = g.merge(ctx, spec, at)
	}
	if err != nil {
		return nil, err
	}
	if err := g.countSets(max(len(sets), 1), at); err != nil {
		return nil, err
	}
	if selector != nil {
		return selectFrom(sets, selector, from.node.Nearest("selector"))
	}
	return sets, ctx.Err()
}

func (g *generation) countSets(count int, at manifest.Node) error {
	if g.count += count; g.count > MaxGenerated {
		return pastLimit(at, "the generators give more than the limit of %d sets of parameters", MaxGenerated)
	}
	return nil
}

// selectFrom does not use Kubernetes' selector, since Argo CD's allows values that are no labels, such as URLs.
func selectFrom(sets []parameters, selector *metav1.LabelSelector, at manifest.Node) ([]parameters, error) {
	requirements := slices.Clone(selector.MatchExpressions)
	for key, value := range selector.MatchLabels {
		requirements = append(requirements, metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}})
	}
	for i, r := range requirements {
		needsValues := r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpNotIn
		wanted := r.Operator == metav1.LabelSelectorOpIn || r.Operator == metav1.LabelSelectorOpExists
		if !needsValues && !wanted && r.Operator != metav1.LabelSelectorOpDoesNotExist || needsValues != (len(r.Values) > 0) {
			return nil, refuse(at.Get("matchExpressions").Item(i), "", "the operator must be In or NotIn with values, or Exists or DoesNotExist without")
		}
		sets = slices.DeleteFunc(sets, func(set parameters) bool {
			value, has := flatten(set.values)[r.Key].(string)
			return wanted != (has && (!needsValues || slices.Contains(r.Values, value)))
		})
	}
	return sets, nil
}

// flatten returns each leaf as text, under its path with dots.
func flatten(values map[string]any) map[string]any {
	flat := map[string]any{}
	var add func(path string, value any)
	add = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for key, child := range value {
				add(path+"."+key, child)
			}
		case map[string]string:
			for key, child := range value {
				add(path+"."+key, child)
			}
		case []any:
			for i, child := range value {
				add(path+"."+strconv.Itoa(i), child)
			}
		default:
			flat[path] = fmt.Sprint(value)
		}
	}
	for key, value := range values {
		add(key, value)
	}
	return flat
}

func writtenAt(node manifest.Node) []func() manifest.Node {
	return []func() manifest.Node{func() manifest.Node { return node }}
}

func (g *generation) list(spec generatorSpec, at manifest.Node) (sets []parameters, _ error) {
	for i, raw := range spec.Elements {
		item := at.Get("elements").Item(i)
		var element map[string]any
		if json.Unmarshal(raw, &element) != nil {
			return nil, refuse(item, "", "an element must be a map")
		}
		if !g.Spec.GoTemplate {
			if err := onlyStrings(element, item); err != nil {
				return nil, err
			}
			element = flatten(element)
		}
		sets = append(sets, parameters{element, writtenAt(item)})
	}
	field := at.Nearest("elementsYaml")
	if finding := manifest.CheckLimits([]byte(spec.ElementsYAML)); finding != nil {
		return nil, pastLimit(field, "%s", finding.Message)
	}
	var elements []map[string]any
	if yaml.Unmarshal([]byte(spec.ElementsYAML), &elements) != nil {
		return nil, refuse(field, "", "elementsYaml must give a YAML list of maps")
	}
	for _, element := range elements {
		sets = append(sets, parameters{element, writtenAt(field)})
	}
	return sets, nil
}

func onlyStrings(element map[string]any, at manifest.Node) error {
	const message = "without goTemplate, %s must be a string"
	for _, key := range slices.Sorted(maps.Keys(element)) {
		if _, ok := element[key].(string); !ok && key != "values" {
			return refuse(at.Nearest(key), hint.QuoteOrGoTemplate, message, key)
		}
	}
	values, isMap := element["values"].(map[string]any)
	if _, has := element["values"]; has && !isMap {
		return refuse(at.Nearest("values"), "", "without goTemplate, values must be a map")
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if _, ok := values[key].(string); !ok {
			return refuse(at.Nearest("values", key), hint.QuoteOrGoTemplate, message, key)
		}
	}
	return nil
}

// child runs one of the generators of a matrix or merge.
func (g *generation) child(ctx context.Context, spec generatorSpec, at manifest.Node, i int, outer *parameters) ([]parameters, error) {
	from := generator{spec.Generators[i], at.Get("generators").Item(i)}
	kinds := slices.DeleteFunc(from.kinds(), func(kind string) bool { return !slices.Contains(supported, kind) && needs[kind] == "" })
	if len(kinds) != 1 {
		return nil, refuse(from.node, "", "each item here must have exactly one generator")
	}
	return g.generate(ctx, from, kinds[0], outer)
}

func (g *generation) matrix(ctx context.Context, spec generatorSpec, at manifest.Node) (sets []parameters, _ error) {
	if len(spec.Generators) != 2 {
		return nil, refuse(at.Nearest("generators"), "", "a matrix must have exactly two generators")
	}
	firsts, err := g.child(ctx, spec, at, 0, nil)
	if err != nil {
		return nil, err
	}
	for _, first := range firsts {
		seconds, err := g.child(ctx, spec, at, 1, &first)
		if err != nil {
			return nil, err
		}
		g.count -= max(len(seconds)-1, 0) // they are counted once, as the matrix's own
		for _, second := range seconds {
			for _, key := range slices.Sorted(maps.Keys(second.values)) {
				if value, has := first.values[key]; has && !g.Spec.GoTemplate && fmt.Sprint(value) != fmt.Sprint(second.values[key]) {
					return nil, refuse(second.related(first.related(at)), "rename one, or give a git generator a pathParamPrefix", "both generators of the matrix set %s, to different values", key)
				}
			}
			both, err := g.overlay(second, first)
			if err != nil {
				return nil, err
			}
			sets = append(sets, both)
		}
		if len(sets) > MaxGenerated {
			break // the caller reports it
		}
	}
	return sets, nil
}

// overlay returns base with another's values on top. Neither is changed.
func (g *generation) overlay(base, top parameters) (parameters, error) {
	both := parameters{cloneMaps(base.values), slices.Concat(top.written, base.written)}
	if g.Spec.GoTemplate {
		return both, mergo.Merge(&both.values, cloneMaps(top.values), mergo.WithOverride)
	}
	maps.Copy(both.values, top.values)
	return both, nil
}

// cloneMaps copies all that a merge could change.
func cloneMaps(values map[string]any) map[string]any {
	clone := make(map[string]any, len(values))
	for key, value := range values {
		switch inner := value.(type) {
		case map[string]any:
			value = cloneMaps(inner)
		case map[string]string:
			value = maps.Clone(inner)
		}
		clone[key] = value
	}
	return clone
}

func (g *generation) merge(ctx context.Context, spec generatorSpec, at manifest.Node) (sets []parameters, _ error) {
	if len(spec.Generators) < 2 || len(spec.MergeKeys) == 0 {
		return nil, refuse(at, "", "a merge must have mergeKeys, and at least two generators")
	}
	places := map[string]int{}
	for i := range spec.Generators {
		own, err := g.child(ctx, spec, at, i, nil)
		if err != nil {
			return nil, err
		}
		seen := map[string]bool{}
		for _, set := range own {
			key := ""
			for _, name := range spec.MergeKeys {
				key += fmt.Sprintf("%#v ", set.values[name])
			}
			if seen[key] {
				return nil, refuse(set.related(at.Nearest("mergeKeys")), "", "one generator gives two sets of parameters with the same mergeKeys")
			}
			seen[key] = true
			if place, has := places[key]; i == 0 {
				places[key], sets = len(sets), append(sets, set)
			} else if has {
				if sets[place], err = g.overlay(sets[place], set); err != nil {
					return nil, err
				}
			}
		}
	}
	return sets, nil
}
