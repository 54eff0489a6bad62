package check

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/text/shell"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/verdict/finding"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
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

var fixtureFolder = regexp.MustCompile(`(?i)^(.*?/)??_*(tests?|test-?data|fixtures?|e2e|golden)_*/`)

// hintAtFixture tells how to leave out a folder whose manifests may be wrong on purpose.
func (v *verdict) hintAtFixture() {
	first := slices.IndexFunc(v.Findings, func(f Finding) bool { return f.Severity == Error })
	if first < 0 {
		return
	}
	if folder := fixtureFolder.FindString(v.source.File.Relative); folder != "" {
		glob := shell.Quote(manifest.QuoteGlob(path.Clean(folder)))
		v.Findings[first].Hint = strings.TrimPrefix(v.Findings[first].Hint+"; if this is a test fixture, add --exclude "+glob, "; ")
	}
}
