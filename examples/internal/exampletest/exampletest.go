// Package exampletest holds the steps that the examples' tests share.
package exampletest

import (
	"testing"

	"github.com/crdkit/crdkit/check"
)

// ManifestsAreValid fails unless crdkit check finds every object valid.
func ManifestsAreValid(t *testing.T, paths ...string) {
	t.Helper()
	report, err := check.Run(t.Context(), paths, check.Options{ServerSide: true, Policies: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, object := range report.Objects {
		if object.Status == check.Invalid || object.Status == check.Unchecked {
			t.Errorf("%s: %s %s is %s: %+v", object.File, object.Kind, object.Name, object.Status, object.Findings)
		}
	}
}
