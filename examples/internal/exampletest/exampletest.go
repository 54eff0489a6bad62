// Package exampletest holds the steps that the examples' tests share.
package exampletest

import (
	"testing"

	"github.com/crdkit/crdkit/check"
	. "github.com/crdkit/crdkit/internal/testkit"
)

// ManifestsAreValid fails unless crdkit check finds every object valid.
func ManifestsAreValid(t *testing.T, paths ...string) {
	t.Helper()
	report := Must(check.Run(t.Context(), paths, check.Options{ServerSide: true, Policies: true}))(t)
	if report.Summary.Valid == 0 {
		t.Errorf("no object in %q is valid", paths)
	}
	for _, object := range report.Objects {
		if object.Status == check.Invalid || object.Status == check.Unchecked {
			t.Errorf("%s: %s %s is %s: %+v", object.File, object.Kind, object.Name, object.Status, object.Findings)
		}
	}
}
