package flux

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/crdkit/crdkit/internal/text/spelling"
	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// substitution is the postBuild step of one Kustomization.
type substitution struct {
	*variables
	*kustomization
	result *app.Result
	// inherited are the variables that were left in the Kustomization itself, and so may be in its patches.
	inherited []string
}

// substitute replaces the variables in a result's documents. It returns, for each, the fields whose values are not known.
func (k *kustomization) substitute(ctx context.Context, env *app.Env, result *app.Result) (map[int][]app.Unknown, error) {
	v, err := k.loadVariables(ctx, env)
	if err != nil {
		return nil, err
	}
	s, unknown := substitution{variables: v, kustomization: k, result: result}, map[int][]app.Unknown{}
	for _, u := range inheritedUnknowns(env, k.object) {
		if !strings.HasPrefix(u.Field, "spec.postBuild.") {
			s.inherited = append(s.inherited, u.Variable)
		}
	}
	// With no variable at all, Flux skips this step.
	runs := k.Spec.PostBuild != nil && (len(v.values) > 0 || v.open || k.Spec.PostBuild.SubstituteStrategy == "Always") &&
		slices.ContainsFunc(result.Documents, func(text []byte) bool { return !optsOut(text) })
	if runs {
		if err := s.checkNames(ctx); err != nil {
			return nil, err
		}
	}
	built := result.Split()
	changed := false
	for _, document := range built {
		switch number := document.Number(); {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case !bytes.Contains(document.Text, []byte("$")):
		case runs && !optsOut(document.Text):
			unknown[number], changed = s.replaceIn(ctx, document), true
		case len(s.inherited) > 0:
			unknown[number] = s.inheritedIn(rootOf(document))
		}
	}
	if changed {
		s.reportDuplicates(built, unknown)
	}
	return unknown, nil
}

func rootOf(document manifest.Document) manifest.Node {
	if objects := document.Objects(); len(objects) > 0 {
		return objects[0].Node()
	}
	return manifest.Node{}
}

// textOf is all that a node itself can hold a variable in.
func textOf(node manifest.Node) string { return node.Key() + " " + node.Text() }

func (s substitution) inheritedIn(root manifest.Node) (unknown []app.Unknown) {
	for node := range root.All() {
		for _, name := range s.inherited {
			if strings.Contains(textOf(node), placeholder(name)) {
				unknown = append(unknown, app.Unknown{Field: node.Field(), Variable: name})
			}
		}
	}
	return unknown
}

// checkNames reports and drops each variable whose name Flux refuses.
func (s substitution) checkNames(ctx context.Context) error {
	if namesAllowed(ctx, s.values) {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(s.values)) {
		if nameAllowed(ctx, name) {
			continue
		}
		at, ok := s.written[name]
		if !ok {
			return fmt.Errorf("cannot set %q: Flux does not allow that name", name)
		}
		delete(s.values, name)
		s.result.Findings = append(s.result.Findings, app.BuildError(at, fmt.Sprintf("Flux does not allow %q as a variable's name", name),
			"use only letters, digits and _, and no digit first"))
	}
	return nil
}

// replaceIn substitutes one document. A variable with no known value stays as it is written.
func (s substitution) replaceIn(ctx context.Context, document manifest.Document) (unknown []app.Unknown) {
	text := string(document.Text)
	// Flux checks the name of each value for each object, so it gets only those that are used.
	values, waitsFor := map[string]string{}, map[string]string{}
	for _, name := range variablesIn(text) {
		if value, ok := s.values[name]; ok {
			values[name], waitsFor[name] = value, s.waitsFor[name]
		} else if slices.Contains(s.inherited, name) {
			values[name], waitsFor[name] = placeholder(name), name
		} else if s.open {
			waitsFor[name] = name // even if it has a default
		}
	}
	given, strict := maps.Clone(values), !s.open && !s.env.LenientVariables
	var unset []string
	if s.open || strict {
		unset = unsetIn(text, values)
	}
	// A name that Flux does not allow, such as that of ${1}, can have no value.
	impossible := slices.DeleteFunc(slices.Clone(unset), func(name string) bool { return nameAllowed(ctx, name) })
	for _, name := range unset {
		if !slices.Contains(impossible, name) {
			values[name] = placeholder(name)
		}
	}
	if !strict {
		if unset = impossible; s.env.LenientVariables {
			unset = nil
		}
	}
	var replaced []byte
	failure := checkGrowth(text, values)
	if failure == nil {
		replaced, failure = replaceVariables(ctx, document.Text, values)
	}
	if failure == nil {
		s.result.Documents[document.Number()] = replaced
		if len(unset) == 0 && !slices.ContainsFunc(slices.Collect(maps.Values(waitsFor)), func(name string) bool { return name != "" }) {
			return nil
		}
	}
	objects := document.Objects()
	if len(objects) == 0 {
		return nil
	}
	object, unreported := objects[0], slices.Clone(unset)
	for node := range object.Node().All() {
		unsetHere := unsetIn(textOf(node), given)
		for _, name := range variablesIn(textOf(node)) {
			switch isUnset := slices.Contains(unset, name); {
			case isUnset && slices.Contains(unsetHere, name):
				s.reportUnset(node, name, object.Sensitive())
				unreported = slices.DeleteFunc(unreported, func(other string) bool { return other == name })
				fallthrough
			case isUnset:
				unknown = append(unknown, app.Unknown{Field: node.Field(), Variable: name, Reported: true})
			case waitsFor[name] != "":
				unknown = append(unknown, app.Unknown{Field: node.Field(), Variable: waitsFor[name]})
			}
		}
	}
	for _, name := range unreported {
		s.reportUnset(object.Node(), name, object.Sensitive())
	}
	if failure == nil {
		return unknown
	}
	if errors.Is(failure, errTooLarge) || failsForAnyValue(ctx, document.Text, values) {
		s.reportFailure(object, values, failure)
	}
	// The object stays as it was written, so no field that has a variable can be judged.
	for node := range object.Node().All() {
		if strings.Contains(textOf(node), "$") {
			unknown = append(unknown, app.Unknown{Field: node.Field(), Reported: true})
		}
	}
	return unknown
}

// failsForAnyValue rules out a failure that a placeholder caused, as when ${NAME:1:2} cuts one in half.
func failsForAnyValue(ctx context.Context, text []byte, values map[string]string) bool {
	plain := maps.Clone(values)
	for name, value := range plain {
		if value == placeholder(name) {
			plain[name] = strings.Repeat("x", len(value))
		}
	}
	_, err := replaceVariables(ctx, text, plain)
	return err != nil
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
func (s substitution) reportFailure(object *manifest.Object, values map[string]string, failure error) {
	at := object.Node()
	for node := range object.Node().All() {
		if !strings.Contains(node.Text(), "${") {
			continue
		}
		replaced, err := "", checkGrowth(node.Text(), values)
		if err == nil {
			replaced, err = eval(node.Text(), func(name string) (string, bool) { return values[name], true })
		}
		if err != nil || node.Unquoted() != "" && manifest.CheckText([]byte("key: "+replaced), false) != nil {
			at = node
			break
		}
	}
	message := "Flux cannot substitute the variables here"
	if !object.Sensitive() {
		message += ": " + upstream.FluxSubstitutionCause(failure.Error())
	}
	finding := app.BuildError(at, message, "write $$ for a plain $, or annotate the object with "+group+"/substitute: disabled")
	if errors.Is(failure, errTooLarge) {
		finding.Rule = manifest.RuleLimit
	}
	finding.Field = at.Field()
	s.result.Findings = append(s.result.Findings, finding)
}

// reportDuplicates finds objects that got the same name from their variables.
func (s substitution) reportDuplicates(built []manifest.Document, unknown map[int][]app.Unknown) {
	if !slices.ContainsFunc(built, func(d manifest.Document) bool {
		return bytes.Contains(d.Text, []byte("$")) && hasVariableIdentity(d.Text)
	}) {
		return
	}
	first := map[resid.ResId]manifest.Document{}
	for _, document := range built {
		if slices.ContainsFunc(unknown[document.Number()], func(u app.Unknown) bool { return strings.HasPrefix(u.Field, "metadata.name") }) {
			continue
		}
		object, err := parseResource(s.result.Documents[document.Number()])
		if err != nil {
			continue
		}
		id := object.CurId()
		id.Namespace = id.EffectiveNamespace()
		other, taken := first[id]
		if !taken {
			first[id] = document
			continue
		}
		at := rootOf(document).Nearest("metadata", "name").WithRelated(rootOf(other).Nearest("metadata", "name").Position(), "the other is here")
		s.result.Findings = append(s.result.Findings, app.BuildError(at, fmt.Sprintf("once their variables are replaced, two objects are %s %s", id.Kind, cmp.Or(id.Name, `""`)), ""))
	}
}

func hasVariableIdentity(text []byte) bool {
	object, err := parseResource(text)
	return err == nil && strings.Contains(object.CurId().String(), "$")
}
