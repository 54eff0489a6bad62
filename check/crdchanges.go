package check

import (
	"reflect"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/crd/diff"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// crdChanges returns diff's breaking findings on a CRD, as warnings. It pairs
// a CRD that its deployer never updates too, since the controller that comes with it is updated.
func (j *judge) crdChanges() (breaking []Finding) {
	if j.previous == nil || j.options.NoBuild || j.source.GroupVersionKind() != manifest.CRDKind {
		return nil
	}
	previous, _ := j.previous.find(j.source, "", false)
	if previous == nil || reflect.DeepEqual(previous["spec"], j.source.Content["spec"]) {
		return nil
	}
	was := &manifest.Object{File: j.source.File, Kind: j.source.Kind, Content: previous}
	was.APIVersion, _ = previous["apiVersion"].(string)
	old, oldErr := crdfile.Decode(was)
	current, err := crdfile.Decode(j.source)
	if oldErr != nil || err != nil || was.IsCRDPatch() || j.source.IsCRDPatch() {
		return nil // the server's verdict covers a CRD that does not decode
	}
	for _, found := range diff.Compare([]crdfile.CRD{old}, []crdfile.CRD{current})[0].Findings {
		if found.Severity == Error {
			found.Severity = Warning
			breaking = append(breaking, found)
		}
	}
	return breaking
}

// addCRDChanges adds those that the server has not already refused.
func (j *judge) addCRDChanges(changes []Finding) {
	for _, change := range changes {
		if !slices.ContainsFunc(j.Findings, func(f Finding) bool { return isError(f) && isSameError(f, change) }) {
			j.Findings = append(j.Findings, change)
		}
	}
}

func isSameError(refusal, change Finding) bool {
	if change.Rule == diff.StoredVersionRemoved {
		return strings.HasPrefix(refusal.Field, "status.storedVersions")
	}
	return refusal.Field == change.Field || refusal.File == change.File && refusal.Line == change.Line && refusal.Column == change.Column && !strings.HasPrefix(refusal.Field, "status.")
}
