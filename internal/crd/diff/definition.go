package diff

import (
	"bytes"
	"cmp"
	"maps"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type definition = apiextensionsv1.CustomResourceDefinition

func (c *comparison) definition(old, current *definition) {
	c.diffKeys(metadataChanged, definitionField("metadata.labels"), old.Labels, current.Labels)
	c.diffKeys(metadataChanged, definitionField("metadata.annotations"), ownAnnotations(old), ownAnnotations(current))
	if old.Spec.Scope != current.Spec.Scope {
		c.add(scopeChanged, definitionField("spec.scope"), "%s", change("scope", string(old.Spec.Scope), string(current.Spec.Scope)))
	}
	if old.Spec.PreserveUnknownFields && !current.Spec.PreserveUnknownFields {
		c.add(pruningEnabled, definitionField("spec.preserveUnknownFields"), "changed from true to false: unknown fields are now dropped everywhere")
	}
	c.names(old.Spec.Names, current.Spec.Names)
	c.conversion(old.Spec.Conversion, current.Spec.Conversion)
	c.versions(old, current)

	rest := func(spec apiextensionsv1.CustomResourceDefinitionSpec) any {
		spec.Scope, spec.Names, spec.Conversion, spec.Versions = "", apiextensionsv1.CustomResourceDefinitionNames{}, nil, nil
		spec.PreserveUnknownFields = spec.PreserveUnknownFields && !old.Spec.PreserveUnknownFields
		return spec
	}
	c.diffKeys(unclassifiedChange, definitionField("spec"), rest(old.Spec), rest(current.Spec))
}

// ownAnnotations leaves out kubectl's copy of the whole CRD.
func ownAnnotations(crd *definition) map[string]string {
	annotations := maps.Clone(crd.Annotations)
	delete(annotations, "kubectl.kubernetes.io/last-applied-configuration")
	return annotations
}

func (c *comparison) names(old, current apiextensionsv1.CustomResourceDefinitionNames) {
	at := definitionField("spec.names")
	aliases := func(key string, old, current []string) {
		for _, name := range without(old, current) {
			c.add(aliasRemoved, at.key(key), "%q was removed from %s", name, key)
		}
		for _, name := range without(current, old) {
			c.add(aliasAdded, at.key(key), "%q was added to %s", name, key)
		}
	}
	aliases("shortNames", old.ShortNames, current.ShortNames)
	aliases("categories", old.Categories, current.Categories)
	old.ShortNames, old.Categories = current.ShortNames, current.Categories
	c.diffKeys(nameChanged, at, old, current)
}

func (c *comparison) conversion(old, current *apiextensionsv1.CustomResourceConversion) {
	at := definitionField("spec.conversion")
	before, oldBundle := splitBundle(old)
	after, bundle := splitBundle(current)
	if before.Strategy != after.Strategy {
		c.add(conversionChanged, at.key("strategy"), "%s", change("strategy", string(before.Strategy), string(after.Strategy)))
		return
	}
	c.diffKeys(conversionChanged, at.key("webhook"), before.Webhook, after.Webhook)
	switch at = at.key("webhook.clientConfig.caBundle"); {
	case bytes.Equal(oldBundle, bundle):
	case len(bundle) == 0:
		c.add(metadataChanged, at, "the webhook's caBundle was removed, which is usual if it is injected at run time")
	default:
		c.add(conversionChanged, at, "the webhook's caBundle changed")
	}
}

// splitBundle takes out the certificates, which are too long to show.
func splitBundle(conversion *apiextensionsv1.CustomResourceConversion) (_ *apiextensionsv1.CustomResourceConversion, bundle []byte) {
	conversion = cmp.Or(conversion.DeepCopy(), &apiextensionsv1.CustomResourceConversion{Strategy: apiextensionsv1.NoneConverter})
	if webhook := conversion.Webhook; webhook != nil && webhook.ClientConfig != nil {
		bundle, webhook.ClientConfig.CABundle = webhook.ClientConfig.CABundle, nil
	}
	return conversion, bundle
}
