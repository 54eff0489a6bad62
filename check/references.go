package check

import (
	"context"
	"slices"

	"github.com/crdkit/crdkit/internal/verdict/reference"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// indexReferences reads the names that objects may refer to, unless no rule needs them.
func (r *run) indexReferences(ctx context.Context) (err error) {
	level, isSet := r.options.Rules[reference.RuleMissing]
	missing := isSet && level != Off
	if r.options.NoBuild || !missing && r.options.Rules[reference.RuleBroken] == Off {
		return nil
	}
	r.references, err = reference.New(ctx, r.workspace, reference.Options{Namespace: r.namespaceOf(nil), Missing: missing})
	return err
}

// hasBrokenReferences is asked before a cached verdict is used, since a change to any other file may break a reference.
func (r *run) hasBrokenReferences(document manifest.Document) bool {
	return r.references != nil && slices.ContainsFunc(document.Objects(), func(object *manifest.Object) bool { return len(r.references.Check(object)) > 0 })
}
