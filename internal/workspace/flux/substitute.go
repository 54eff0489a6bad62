package flux

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/provider"
	"sigs.k8s.io/kustomize/api/resource"

	"github.com/crdkit/crdkit/internal/text/spelling"
	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

var resources = provider.NewDefaultDepProvider().GetResourceFactory()

// maxUnset bounds the variables with no value that are looked for in one object.
const maxUnset = 200

// substitution is the postBuild step of one Kustomization.
type substitution struct {
	*variables
	*kustomization
	result *app.Result
}

// substitute replaces the variables in a result's documents. It returns, for each, the fields whose values are not known.
func (k *kustomization) substitute(ctx context.Context, env *app.Env, result *app.Result) (map[int][]app.Unknown, error) {
	v, err := k.loadVariables(ctx, env)
	if err != nil {
		return nil, err
	}
	// With no variable at all, Flux skips this step.
	if len(v.values) == 0 && !v.open && k.Spec.PostBuild.SubstituteStrategy != "Always" {
		return nil, nil
	}
	s, unknown := substitution{v, k, result}, map[int][]app.Unknown{}
	if err := s.checkNames(ctx); err != nil {
		return nil, err
	}
	before, _ := manifest.Rendered("", "", result.Documents, result.Origin).Documents() // they are in memory
	for _, document := range before {
		if bytes.Contains(document.Text, []byte("$")) {
			if unknown[document.Number()], err = s.replaceIn(ctx, document); err != nil {
				return nil, err
			}
		}
	}
	return unknown, nil
}

// run is Flux's substitution. It returns nil for an object that opts out.
func run(ctx context.Context, text []byte, values map[string]string, strict bool) (*resource.Resource, error) {
	object, err := resources.FromBytes(text)
	if err != nil {
		return nil, err
	}
	settings := unstructured.Unstructured{Object: map[string]any{}}
	if err := unstructured.SetNestedStringMap(settings.Object, values, "spec", "postBuild", "substitute"); err != nil {
		return nil, err
	}
	return fluxkustomize.SubstituteVariables(ctx, nil, settings, object,
		fluxkustomize.SubstituteWithDryRun(true), fluxkustomize.SubstituteWithAlways(true), fluxkustomize.SubstituteWithStrict(strict))
}

// checkNames reports and drops each variable whose name Flux refuses.
func (s substitution) checkNames(ctx context.Context) error {
	var refused []string
	for len(s.result.Documents) > 0 {
		_, err := run(ctx, []byte("{kind: Any, metadata: {name: any}}"), s.values, false)
		if err == nil {
			break
		}
		name := upstream.FluxBadVariableName(err.Error())
		if _, known := s.values[name]; !known {
			return err
		}
		delete(s.values, name)
		refused = append(refused, name)
	}
	slices.Sort(refused)
	for _, name := range refused {
		at, ok := s.written[name]
		if !ok {
			return fmt.Errorf("cannot set %q: Flux does not allow that name", name)
		}
		s.result.Findings = append(s.result.Findings, app.BuildError(at, fmt.Sprintf("Flux does not allow %q as a variable's name", name),
			"use only letters, digits and _, and no digit first"))
	}
	return nil
}

func (s substitution) replaceIn(ctx context.Context, document manifest.Document) ([]app.Unknown, error) {
	values, unset := s.values, []string(nil)
	if s.open || !s.env.LenientVariables {
		values = maps.Clone(values)
		for name := firstUnset(document.Text, values); name != "" && len(unset) < maxUnset; name = firstUnset(document.Text, values) {
			values[name], unset = placeholder(name), append(unset, name)
		}
	}
	replaced, failure := run(ctx, document.Text, values, !s.env.LenientVariables && !s.open)
	if failure == nil && replaced == nil {
		return nil, nil
	}
	if failure == nil {
		s.result.Documents[document.Number()], failure = replaced.AsYAML()
	}
	var unknown []app.Unknown
	objects := document.Objects()
	for node := range objects[0].Node().All() {
		for _, name := range variablesIn(node) {
			reported := !s.open && slices.Contains(unset, name)
			if values[name] == placeholder(name) {
				unknown = append(unknown, app.Unknown{Field: node.Field(), Variable: name, Reported: reported})
			}
			if reported {
				s.reportUnset(node, name, objects[0].Sensitive())
			}
		}
	}
	if failure != nil {
		unknown = s.reportFailure(objects[0], values, failure)
	}
	return unknown, ctx.Err()
}

// firstUnset returns a variable that strict substitution would stop at. Without YAML to parse, that is quick to find.
func firstUnset(text []byte, values map[string]string) string {
	_, err := envsubst.Eval(string(text), func(name string) (string, bool) {
		value, ok := values[name]
		return value, ok
	})
	if err == nil {
		return ""
	}
	return upstream.FluxUnsetVariable(err.Error())
}

// reference matches an escaped dollar, or the start of a variable.
var reference = regexp.MustCompile(`\$\$|\$\{#?(\w+)`)

func variablesIn(node manifest.Node) (names []string) {
	for _, match := range reference.FindAllStringSubmatch(node.Key()+" "+node.Text(), -1) {
		if match[1] != "" && !slices.Contains(names, match[1]) {
			names = append(names, match[1])
		}
	}
	return names
}

func (s substitution) reportUnset(node manifest.Node, name string, sensitive bool) {
	message, hint := "variable "+placeholder(name)+" is not set", "set it in postBuild, or write $"+placeholder(name)+" to keep it as text"
	if near := spelling.Hint(name, slices.Sorted(maps.Keys(s.values))); near != "" {
		hint = near
	}
	if sensitive { // what looks like a variable may be part of a password
		message, hint = "a variable in this value is not set", "set it in postBuild, or write $$ for a plain $"
	}
	finding := app.BuildError(node.LineWith("${"+name).WithRelated(s.spec().Nearest("postBuild").Position(), "the variables are given here"), message, hint)
	finding.Field = node.Field()
	s.result.Findings = append(s.result.Findings, finding)
}

// reportFailure is for an expression that does not parse, or a value that breaks the YAML around it.
// The object stays as it was written, so it returns each field that has a variable.
func (s substitution) reportFailure(object *manifest.Object, values map[string]string, failure error) (unknown []app.Unknown) {
	at, placed := object.Node(), false
	for node := range object.Node().All() {
		if !strings.Contains(node.Text(), "$") {
			continue
		}
		unknown = append(unknown, app.Unknown{Field: node.Field(), Reported: true})
		replaced, err := envsubst.Eval(node.Text(), func(name string) (string, bool) { return values[name], true })
		if !placed && (err != nil || node.Unquoted() != "" && manifest.CheckText([]byte("key: "+replaced), false) != nil) {
			at, placed = node, true
		}
	}
	message := "Flux cannot substitute the variables here"
	if !object.Sensitive() {
		message += ": " + strings.TrimPrefix(upstream.KustomizeCause(failure.Error()), "envsubst error: ")
	}
	s.result.Findings = append(s.result.Findings, app.BuildError(at, message, "write $$ for a plain $, or annotate the object with "+group+"/substitute: disabled"))
	return unknown
}
