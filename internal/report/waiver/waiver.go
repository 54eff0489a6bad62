// Package waiver leaves out the findings that a project has accepted, and accounts for them.
package waiver

import (
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Waiver accepts the findings that match all of its fields that are set. It needs a Reason and one other field.
type Waiver struct {
	Rule string `yaml:"rule"`
	// Kind is written as Kind, Kind.group or apiVersion/Kind.
	Kind string `yaml:"kind"`
	// Namespace and Name are globs.
	Namespace string `yaml:"namespace"`
	Name      string `yaml:"name"`
	// File is a glob for the finding's file or its object's, or for a folder above. With no slash it matches any name.
	File string `yaml:"file"`
	// Field also matches all beneath it. [*] stands for any index.
	Field  string `yaml:"field"`
	Reason string `yaml:"reason"`
}

// Validate says why a waiver cannot be used.
func (w Waiver) Validate() error {
	switch {
	case strings.TrimSpace(w.Reason) == "":
		return errors.New("it needs a reason")
	case w == Waiver{Reason: w.Reason}:
		return errors.New("it needs one of rule, kind, namespace, name, file and field")
	}
	for _, glob := range []string{w.Namespace, w.Name, w.File} {
		if !doublestar.ValidatePattern(glob) {
			return fmt.Errorf("%q is not a glob", glob)
		}
	}
	return nil
}

// Set applies waivers to the findings of one run. It is not safe for concurrent use.
type Set struct {
	waivers []Waiver
	fields  []*regexp.Regexp
	matched []bool
	working string
}

// NewSet takes the folder that the report's paths start from.
func NewSet(waivers []Waiver, workingFolder string) (*Set, error) {
	s := &Set{waivers: waivers, matched: make([]bool, len(waivers)), working: workingFolder}
	for i, w := range waivers {
		if err := w.Validate(); err != nil {
			return nil, fmt.Errorf("waiver %d: %w", i+1, err)
		}
		pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(strings.TrimPrefix(w.Field, "."), "")), `\[\*\]`, `\[[^\]]*\]`)
		// The fields of diff's findings begin with a version.
		s.fields = append(s.fields, regexp.MustCompile(`^(v\w+ )?`+pattern+`($|[.\[ ])`))
	}
	return s, nil
}

// endsTheCheck lists the errors after which the server never sees an object.
var endsTheCheck = []string{manifest.RuleSyntax, manifest.RuleEncoding, manifest.RuleMissingType, manifest.RuleLimit, "build", "not-served", "unreadable"}

// Apply returns an object without its waived findings, and how many those were.
func (s *Set) Apply(object report.Object) (_ report.Object, waived int) {
	if len(s.waivers) == 0 || len(object.Findings) == 0 {
		return object, 0
	}
	kept, status := []report.Finding{}, report.Valid
	for _, finding := range object.Findings {
		switch isError := finding.Severity == report.Error; {
		case !s.matches(object, finding):
			if kept = append(kept, finding); isError {
				status = report.Invalid
			}
		case isError && status == report.Valid && slices.Contains(endsTheCheck, finding.Rule):
			status = report.Unchecked
		}
	}
	waived, object.Findings = len(object.Findings)-len(kept), kept
	if waived > 0 && object.Status == report.Invalid && status != report.Invalid {
		object.Status, object.Reason = status, strings.TrimPrefix(object.Reason+"; its errors are waived", "; ")
	}
	return object, waived
}

func (s *Set) matches(object report.Object, finding report.Finding) (found bool) {
	typed := &manifest.Object{APIVersion: object.APIVersion, Kind: object.Kind}
	for i, w := range s.waivers {
		if (w.Rule == "" || w.Rule == finding.Rule) && (w.Kind == "" || typed.IsKind(w.Kind)) &&
			(w.Namespace == "" || doublestar.MatchUnvalidated(w.Namespace, object.Namespace)) &&
			(w.Name == "" || doublestar.MatchUnvalidated(w.Name, object.Name)) &&
			(w.Field == "" || s.fields[i].MatchString(strings.TrimPrefix(finding.Field, "."))) &&
			(w.File == "" || s.matchesFile(w.File, finding.File) || s.matchesFile(w.File, object.File)) {
			s.matched[i], found = true, true
		}
	}
	return found
}

// inRevision matches what a report puts before the path of a file in git.
var inRevision = lazyregexp.New(`^git:[^:]+:`)

func (s *Set) matchesFile(glob, file string) bool {
	if glob, file = path.Clean(glob), inRevision().ReplaceAllString(file, ""); file == "" {
		return false
	}
	if filepath.IsAbs(filepath.FromSlash(glob)) && !filepath.IsAbs(filepath.FromSlash(file)) {
		file = path.Join(filepath.ToSlash(s.working), file)
	}
	for ; file != path.Dir(file); file = path.Dir(file) {
		if doublestar.MatchUnvalidated(glob, file) || !strings.Contains(glob, "/") && doublestar.MatchUnvalidated(glob, path.Base(file)) {
			return true
		}
	}
	return false
}

// Reviews names the waivers that matched nothing. isOurs picks those that the command could have matched.
func (s *Set) Reviews(isOurs func(Waiver) bool) (reviews []report.Review) {
	for i, w := range s.waivers {
		if !s.matched[i] && isOurs(w) {
			reviews = append(reviews, report.Review{Message: fmt.Sprintf("waiver %d (%s) matched nothing", i+1, strings.TrimSpace(w.Reason))})
		}
	}
	return reviews
}
