// Package diff sorts the changes between two sets of CRDs into breaking, to
// review and safe.
//
// Safe means that every object that was valid stays valid and keeps its data.
// A difference that no rule knows is reported for review.
package diff

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Compare gives one object for each CRD name, in the order of their files. It
// points at the new file, or at the old one if it was removed. Breaking
// changes are errors, those to review warnings, and safe ones of level Info.
func Compare(old, current []crdfile.CRD) []report.Object {
	before, after := byName(old), byName(current)
	var objects []report.Object
	for name, crd := range after {
		c := comparison{source: crd.Source}
		if was, ok := before[name]; ok {
			c.definition(was.CustomResourceDefinition, crd.CustomResourceDefinition)
		} else {
			c.add(crdAdded, fieldRef{path: "metadata.name"}, "the CRD is new")
		}
		objects = append(objects, c.object(crd, current))
	}
	for name, crd := range before {
		if _, ok := after[name]; !ok {
			c := comparison{source: crd.Source}
			c.add(crdRemoved, fieldRef{path: "metadata.name"}, "the CRD was removed")
			objects = append(objects, c.object(crd, old))
		}
	}
	slices.SortFunc(objects, func(a, b report.Object) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Name, b.Name))
	})
	return objects
}

func byName(crds []crdfile.CRD) map[string]crdfile.CRD {
	named := map[string]crdfile.CRD{}
	for _, crd := range crds {
		named[crd.Name] = crd
	}
	return named
}

// comparison collects the findings of one CRD.
type comparison struct {
	source   *manifest.Object
	findings []report.Finding
}

// fieldRef identifies the field that a change is in.
type fieldRef struct {
	// field is shown in the finding, as in "v1 spec.ports[*].name".
	field string
	// path is its path in the CRD, which gives the finding's position.
	path string
}

func definitionField(path string) fieldRef { return fieldRef{path, path} }

// key points at one keyword of the same field.
func (p fieldRef) key(name string) fieldRef { return fieldRef{p.field, p.path + "." + name} }

func (c *comparison) add(r rule, at fieldRef, format string, values ...any) {
	c.findings = append(c.findings, report.Finding{
		Severity: r.Level, Rule: r.Name, Field: at.field, Message: fmt.Sprintf(format, values...), Hint: r.hint,
	}.At(c.source.Locate(at.path)))
}

func (c *comparison) object(crd crdfile.CRD, side []crdfile.CRD) report.Object {
	slices.SortStableFunc(c.findings, func(a, b report.Finding) int { return cmp.Compare(a.Line, b.Line) })
	object := crd.Source.Report()
	object.Findings = append(object.Findings, c.findings...)
	for _, other := range side {
		if other.Source.File == crd.Source.File && other.Source.Document().Number()+other.Source.Line < crd.Source.Document().Number()+crd.Source.Line {
			object.Index++
		}
	}
	if slices.ContainsFunc(c.findings, func(f report.Finding) bool { return f.Severity == report.Error }) {
		object.Status = report.Invalid
	}
	return object
}
