package diff

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/utils/ptr"
)

type version = apiextensionsv1.CustomResourceDefinitionVersion

func (c *comparison) versions(old, current *definition) {
	for _, was := range old.Spec.Versions {
		if _, ok := versionNamed(current, was.Name); !ok {
			c.removedVersion(old, was)
		}
	}
	// A cluster can have stored a version that an earlier edit has already dropped.
	for _, name := range old.Status.StoredVersions {
		_, was := versionNamed(old, name)
		if _, is := versionNamed(current, name); !was && !is {
			c.add(storedVersionRemoved, fieldRef{name, "spec.versions"}, "the version is in status.storedVersions and is not defined")
		}
	}
	for i, is := range current.Spec.Versions {
		at := fieldRef{is.Name, fmt.Sprintf("spec.versions[%d]", i)}
		was, ok := versionNamed(old, is.Name)
		if storage, err := apihelpers.GetCRDStorageVersion(old); err == nil && is.Storage && !was.Storage {
			c.add(storageVersionChanged, at.key("storage"), "%s", change("the storage version", storage, is.Name))
		}
		if !ok {
			c.add(versionAdded, at.key("name"), "the version is new")
			continue
		}
		c.version(at, was, is)
		c.schema(rootNode(at.key("schema.openAPIV3Schema"), schemaOf(was), schemaOf(is), old.Spec.PreserveUnknownFields))
	}
}

func versionNamed(crd *definition, name string) (version, bool) {
	if i := slices.IndexFunc(crd.Spec.Versions, func(v version) bool { return v.Name == name }); i >= 0 {
		return crd.Spec.Versions[i], true
	}
	return version{}, false
}

// schemaOf reads a version without a schema as one that allows anything.
func schemaOf(v version) *schema {
	if v.Schema == nil || v.Schema.OpenAPIV3Schema == nil {
		return &schema{Type: "object", XPreserveUnknownFields: new(true)}
	}
	return v.Schema.OpenAPIV3Schema
}

func (c *comparison) removedVersion(old *definition, was version) {
	at := fieldRef{was.Name, "spec.versions"}
	switch {
	case was.Storage:
		c.add(storedVersionRemoved, at, "the version was removed, and objects are stored in it")
	case slices.Contains(old.Status.StoredVersions, was.Name):
		c.add(storedVersionRemoved, at, "the version was removed, and status.storedVersions lists it")
	case was.Served:
		c.add(versionRemoved, at, "the version was served and has been removed")
	// Defaulting lists the storage version, so only a CRD read from a cluster shows what is stored.
	case old.UID == "" && len(old.Status.Conditions) == 0 && len(old.Status.StoredVersions) < 2:
		c.add(unservedVersionRemoved, at, "the version was removed; it was not served, but may still be stored")
	default:
		c.add(versionRetired, at, "the version was removed; it was neither served nor stored")
	}
}

func (c *comparison) version(at fieldRef, old, current version) {
	switch {
	case old.Served && !current.Served:
		c.add(versionUnserved, at.key("served"), "served changed from true to false")
	case !old.Served && current.Served:
		c.add(versionAdded, at.key("served"), "served changed from false to true")
	}
	if old.Deprecated != current.Deprecated {
		c.add(deprecationChanged, at.key("deprecated"), "deprecated changed from %t to %t", old.Deprecated, current.Deprecated)
	} else if !ptr.Equal(old.DeprecationWarning, current.DeprecationWarning) {
		c.add(deprecationChanged, at.key("deprecationWarning"), "%s", change("deprecationWarning", show(old.DeprecationWarning), show(current.DeprecationWarning)))
	}
	none := &apiextensionsv1.CustomResourceSubresources{}
	c.subresources(at.key("subresources"), cmp.Or(old.Subresources, none), cmp.Or(current.Subresources, none))
	c.selectableFields(at.key("selectableFields"), old.SelectableFields, current.SelectableFields)
	c.printerColumns(at.key("additionalPrinterColumns"), old, current)

	rest := func(v version) version {
		v.Served, v.Storage, v.Deprecated, v.DeprecationWarning = false, false, false, nil
		v.Schema, v.Subresources, v.SelectableFields, v.AdditionalPrinterColumns = nil, nil, nil, nil
		return v
	}
	c.diffKeys(unclassifiedChange, at, rest(old), rest(current))
}

func (c *comparison) subresources(at fieldRef, old, current *apiextensionsv1.CustomResourceSubresources) {
	switch {
	case old.Status != nil && current.Status == nil:
		c.add(subresourceRemoved, at, "the status subresource was removed")
	case old.Status == nil && current.Status != nil:
		c.add(subresourceChanged, at.key("status"), "the status subresource was added: a write to the object itself no longer sets its status")
	}
	switch {
	case old.Scale != nil && current.Scale == nil:
		c.add(subresourceRemoved, at, "the scale subresource was removed")
	case old.Scale == nil && current.Scale != nil:
		c.add(subresourceChanged, at.key("scale"), "the scale subresource was added: %s must now be a 32-bit integer, and not negative", current.Scale.SpecReplicasPath)
	default:
		c.diffKeys(subresourceChanged, at.key("scale"), old.Scale, current.Scale)
	}
}

func (c *comparison) selectableFields(at fieldRef, old, current []apiextensionsv1.SelectableField) {
	for _, field := range without(old, current) {
		c.add(selectableFieldRemoved, at, "%s can no longer be used in a field selector", field.JSONPath)
	}
	for _, field := range without(current, old) {
		c.add(selectableFieldAdded, at, "%s can now be used in a field selector", field.JSONPath)
	}
}

func (c *comparison) printerColumns(at fieldRef, old, current version) {
	was, is := showColumns(old), showColumns(current)
	lost, gained := without(was, is), without(is, was)
	switch {
	case len(lost)+len(gained) > 0:
		c.add(printerColumnsChanged, at, "%s", change("printer column", cmp.Or(showList(lost), unset), cmp.Or(showList(gained), unset)))
	case !slices.Equal(was, is):
		c.add(printerColumnsChanged, at, "the order of the printer columns changed")
	}
}

func showColumns(v version) (shown []string) {
	for _, column := range v.AdditionalPrinterColumns {
		column.Description = ""
		shown = append(shown, show(column))
	}
	return shown
}
