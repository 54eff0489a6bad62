package generate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gobuffalo/flect"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"
)

// kindNames collects the tags that all versions of a kind share.
type kindNames map[string]string

func (n kindNames) add(field string, given tags) error {
	for _, key := range nameTags {
		value, ok := given[key]
		if !ok {
			continue
		}
		if err := checkName(key, value); err != nil {
			return fmt.Errorf("%s: %w", field, given.wrapError(key, err))
		}
		if earlier, ok := n[key]; ok && !slices.Equal(slices.Sorted(slices.Values(commaList(earlier))), slices.Sorted(slices.Values(commaList(value)))) {
			return fmt.Errorf("%s: %w", field, given.wrapError(key, fmt.Errorf("another version says %q", earlier)))
		}
		n[key] = value
	}
	return nil
}

func checkName(key, value string) error {
	names := []string{value}
	switch key {
	case "scope":
		return oneOf(value, "Namespaced", "Cluster")
	case "shortNames", "categories":
		names = commaList(value)
	}
	for _, name := range names {
		if messages := validation.IsDNS1035Label(name); len(messages) > 0 {
			return fmt.Errorf("%q: %s", name, messages[0])
		}
	}
	return nil
}

func (n kindNames) apply(kind schema.GroupKind, crd *apiextensionsv1.CustomResourceDefinition) error {
	if !strings.Contains(kind.Group, ".") || len(validation.IsDNS1123Subdomain(kind.Group)) > 0 {
		return fmt.Errorf("the group %q is not a domain name with a dot", kind.Group)
	}
	crd.Spec.Group = kind.Group
	crd.Spec.Scope = cmp.Or(apiextensionsv1.ResourceScope(n["scope"]), apiextensionsv1.NamespaceScoped)
	crd.Spec.Names = apiextensionsv1.CustomResourceDefinitionNames{
		Kind:       kind.Kind,
		ListKind:   kind.Kind + "List",
		Plural:     cmp.Or(n["plural"], strings.ToLower(flect.Pluralize(kind.Kind))),
		Singular:   cmp.Or(n["singular"], strings.ToLower(kind.Kind)),
		ShortNames: commaList(n["shortNames"]),
		Categories: commaList(n["categories"]),
	}
	crd.Name = crd.Spec.Names.Plural + "." + kind.Group
	return nil
}
