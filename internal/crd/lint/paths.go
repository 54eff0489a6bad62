package lint

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/util/jsonpath"

	"github.com/crdkit/crdkit/internal/text/spelling"
)

func checkColumns(v version) (findings []ruleFinding) {
	if !v.Served {
		return nil
	}
	for i, column := range v.AdditionalPrinterColumns {
		field := fmt.Sprintf("%s.additionalPrinterColumns[%d]", v.field, i)
		parsed, err := jsonpath.Parse(column.Name, "{"+column.JSONPath+"}")
		if err != nil {
			findings = append(findings, ruleFinding{
				printerColumn, field + ".jsonPath",
				fmt.Sprintf("column %q does not parse, so the server drops it and the columns after it: %v", column.Name, err),
				"write it as for kubectl get -o jsonpath, without the braces",
			})
			continue
		}
		target, failure := follow(v.root, parsed.Root.Nodes)
		if failure != nil {
			findings = append(findings, ruleFinding{printerColumn, field + ".jsonPath", fmt.Sprintf("column %q is always empty: %s", column.Name, failure.reason), failure.hint})
		} else if target != nil && !canPrint(column.Type, target) {
			findings = append(findings, ruleFinding{
				printerColumn, field + ".type",
				fmt.Sprintf("column %q is always empty: it has type %s, and %s has type %s", column.Name, column.Type, column.JSONPath, target.typeName()),
				"give the column the field's type, or string, which prints any value",
			})
		}
	}
	return findings
}

// canPrint reports whether a column of this type shows the field, as in upstream's table convertor.
func canPrint(columnType string, target *node) bool {
	switch columnType {
	case "integer", "number":
		return target.allows("integer")
	case "boolean":
		return target.allows("boolean")
	case "date":
		return target.allows("string")
	}
	return true
}

func checkScale(v version) (findings []ruleFinding) {
	if !v.Served || v.Subresources == nil || v.Subresources.Scale == nil {
		return nil
	}
	check := func(name, path, wanted string) {
		// The server splits these at dots; they are not JSONPath.
		var steps []jsonpath.Node
		for part := range strings.SplitSeq(strings.TrimPrefix(path, "."), ".") {
			steps = append(steps, &jsonpath.FieldNode{Value: part})
		}
		field := v.field + ".subresources.scale." + name
		if target, failure := follow(v.root, steps); failure != nil {
			findings = append(findings, ruleFinding{scalePath, field, fmt.Sprintf("%s matches no field: %s", path, failure.reason), failure.hint})
		} else if target != nil && !target.allows(wanted) {
			findings = append(findings, ruleFinding{scalePath, field, fmt.Sprintf("%s has type %s, which /scale cannot read", path, target.typeName()), "point it at a field of type " + wanted})
		}
	}
	scale := v.Subresources.Scale
	check("specReplicasPath", scale.SpecReplicasPath, "integer")
	check("statusReplicasPath", scale.StatusReplicasPath, "integer")
	if scale.LabelSelectorPath != nil && *scale.LabelSelectorPath != "" {
		check("labelSelectorPath", *scale.LabelSelectorPath, "string")
	}
	return findings
}

// pathError is why a path finds nothing in any object.
type pathError struct{ reason, hint string }

// follow finds the schema of what a path selects. Both results are nil if the schema cannot tell.
func follow(at *node, steps []jsonpath.Node) (target *node, failure *pathError) {
	for _, step := range steps {
		switch step := step.(type) {
		case *jsonpath.ListNode:
			at, failure = follow(at, step.Nodes)
		case *jsonpath.FieldNode:
			at, failure = followField(at, step.Value)
		case *jsonpath.ArrayNode:
			at, failure = followItems(at)
		case *jsonpath.FilterNode:
			if at, failure = followItems(at); at != nil {
				_, failure = follow(at, step.Left.Nodes)
			}
		default:
			return nil, nil
		}
		if at == nil || failure != nil {
			return nil, failure
		}
	}
	return at, nil
}

func followField(at *node, name string) (*node, *pathError) {
	switch {
	case name == "":
		return at, nil
	case at.builtIn(name):
		return builtInFields.property(name), nil
	case at.property(name) != nil || at.values != nil:
		return cmp.Or(at.property(name), at.values), nil
	case at.Type == "array":
		return nil, &pathError{at.String() + " is a list", "pick an item, as in [0] or [?(@.type==\"Ready\")]"}
	case at.open() && at.allows("object"):
		return nil, nil
	}
	return nil, &pathError{
		fmt.Sprintf("%s has no field %q", at, name),
		cmp.Or(spelling.Hint(name, slices.Collect(maps.Keys(at.Properties))), "fix the path, or declare the field"),
	}
}

func followItems(at *node) (*node, *pathError) {
	if at.allows("array") {
		return at.items, nil
	}
	return nil, &pathError{at.String() + " is not a list", "remove the brackets"}
}

// builtInFields are those that every object has, whatever its schema says.
var builtInFields = func() *node {
	text, integer := schema{Type: "string"}, schema{Type: "integer"}
	texts := schema{Type: "object", AdditionalProperties: &apiextensionsv1.JSONSchemaPropsOrBool{Schema: &text}}
	list := schema{Type: "array"}
	return newRoot(&schema{Properties: map[string]schema{"apiVersion": text, "kind": text, "metadata": {Type: "object", Properties: map[string]schema{
		"name": text, "generateName": text, "namespace": text, "uid": text, "resourceVersion": text,
		"creationTimestamp": text, "deletionTimestamp": text, "generation": integer, "deletionGracePeriodSeconds": integer,
		"labels": texts, "annotations": texts, "finalizers": list, "ownerReferences": list, "managedFields": list,
	}}}}, "")
}()
