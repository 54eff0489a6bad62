package check

import (
	"slices"

	"github.com/crdkit/crdkit/internal/verdict/reference"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// referenceOptions returns nil if no rule needs the names that objects may refer to.
func (r *run) referenceOptions() *reference.Options {
	level, isSet := r.options.Rules[reference.RuleMissing]
	missing := isSet && level != Off
	if r.options.NoBuild || !missing && r.options.Rules[reference.RuleBroken] == Off {
		return nil
	}
	return &reference.Options{Namespace: r.namespaceOf(nil), Missing: missing, Names: new(reference.Names)}
}

// hasBrokenReferences is asked before a cached verdict is used, since a change to any other file may break a reference.
func (r *run) hasBrokenReferences(document manifest.Document) bool {
	return r.references != nil && slices.ContainsFunc(document.Objects(), func(object *manifest.Object) bool { return len(r.references.Check(object)) > 0 })
}
