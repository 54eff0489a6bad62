package check

import (
	"github.com/crdkit/crdkit/internal/verdict/reference"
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
