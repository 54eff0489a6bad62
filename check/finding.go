package check

import (
	"github.com/crdkit/crdkit/internal/dryrun"
	"github.com/crdkit/crdkit/internal/finding"
	"github.com/crdkit/crdkit/internal/manifest"
)

func (v *verdict) add(severity Severity, cause dryrun.Cause) {
	v.Findings = append(v.Findings, finding.FromCause(v.source, severity, cause))
}

func (v *verdict) addAt(position manifest.Position, found Finding) {
	v.Findings = append(v.Findings, finding.At(position, found))
}

func (v *verdict) finish() {
	if v.build != nil {
		v.traceFindings()
	}
	finding.Settle(&v.Object)
	v.hintAtFixture()
}
