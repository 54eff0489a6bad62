package flux

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"github.com/fluxcd/pkg/envsubst/parse"
	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/crdkit/crdkit/internal/text/upstream"
)

const (
	// maxUnset bounds the variables with no value that are looked for in one text.
	maxUnset = 200
	// maxSubstitutedBytes bounds what an object may grow to. Nested replacements multiply its size.
	maxSubstitutedBytes = 64 << 20
)

var errTooLarge = fmt.Errorf("the result could be past the limit of %d MiB", maxSubstitutedBytes>>20)

// recoverInto is for envsubst, which panics at some substring bounds.
func recoverInto(err *error) {
	if recover() != nil {
		*err = errors.New("an expression crashes the substitution")
	}
}

// parseResource is laxer than kustomize's loader, which a built object has already passed.
func parseResource(text []byte) (*resource.Resource, error) {
	node, err := yaml.Parse(string(text))
	if err != nil {
		return nil, err
	}
	return &resource.Resource{RNode: *node}, nil
}

// replaceVariables is Flux's substitution of one object, which is not strict: see unsetIn. It returns nil for one that opts out.
func replaceVariables(ctx context.Context, text []byte, values map[string]string) (_ []byte, err error) {
	defer recoverInto(&err)
	object, err := parseResource(text)
	if err != nil {
		return nil, err
	}
	settings := unstructured.Unstructured{Object: map[string]any{}}
	if err := unstructured.SetNestedStringMap(settings.Object, values, "spec", "postBuild", "substitute"); err != nil {
		return nil, err
	}
	object, err = fluxkustomize.SubstituteVariables(ctx, nil, settings, object,
		fluxkustomize.SubstituteWithDryRun(true), fluxkustomize.SubstituteWithAlways(true))
	if object == nil || err != nil {
		return nil, err
	}
	return object.AsYAML()
}

// namesAllowed asks Flux, which checks the names of all values before it looks at the object.
func namesAllowed(ctx context.Context, values map[string]string) bool {
	_, err := replaceVariables(ctx, []byte("kind: Any"), values)
	return err == nil
}

func nameAllowed(ctx context.Context, name string) bool {
	return namesAllowed(ctx, map[string]string{name: ""})
}

// optsOut reports whether an object is marked to be left as it is.
func optsOut(text []byte) bool {
	object, err := parseResource(text)
	const key = group + "/substitute"
	return err == nil && (object.GetLabels()[key] == fluxkustomize.DisabledValue || object.GetAnnotations()[key] == fluxkustomize.DisabledValue)
}

func eval(text string, lookup func(name string) (string, bool)) (_ string, err error) {
	defer recoverInto(&err)
	return envsubst.Eval(text, lookup)
}

// variablesIn returns the variables that a text uses, with a default or without.
func variablesIn(text string) (names []string) {
	if strings.Contains(text, "${") {
		_, _ = eval(text, func(name string) (string, bool) { // a text that does not parse uses none
			names = append(names, name)
			return "", true
		})
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// unsetIn returns the variables that strict substitution of a text would stop at.
func unsetIn(text string, values map[string]string) (names []string) {
	for strings.Contains(text, "${") && len(names) < maxUnset {
		_, err := eval(text, func(name string) (string, bool) {
			_, ok := values[name]
			return "", ok || slices.Contains(names, name)
		})
		if err == nil || upstream.FluxUnsetVariable(err.Error()) == "" {
			break
		}
		names = append(names, upstream.FluxUnsetVariable(err.Error()))
	}
	return names
}

// checkGrowth refuses a text that could grow past the limit.
func checkGrowth(text string, values map[string]string) error {
	if tree, err := parse.Parse(text); err == nil && mostBytes(tree.Root, values) > maxSubstitutedBytes {
		return errTooLarge
	}
	return nil
}

func mostBytes(node parse.Node, values map[string]string) (size int64) {
	switch node := node.(type) {
	case *parse.TextNode:
		size = int64(len(node.Value))
	case *parse.ListNode:
		for _, child := range node.Nodes {
			size += mostBytes(child, values)
		}
	case *parse.FuncNode:
		for _, argument := range node.Args {
			size += mostBytes(argument, values)
		}
		length := int64(len(values[node.Param]))
		if node.Name == "//" {
			size *= length + 1
		}
		size += length
	}
	return min(size, maxSubstitutedBytes+1)
}
