package lint

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/verdict/finding"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// subject is one CRD on its way through the rules.
type subject struct {
	linter
	source *manifest.Object
	result report.Object
	// These are set once the server has found the CRD well formed.
	crd crdfile.CRD
	// versions are those in use: the storage version first, then the other served ones.
	versions []version
}

type version struct {
	apiextensionsv1.CustomResourceDefinitionVersion
	// field is its path in the CRD.
	field string
	root  *node
	// internal is the schema in the type that upstream's CEL compiler takes.
	internal apiextensions.JSONSchemaProps
}

// note is a finding that has no position yet.
type note struct{ rule, field, message, hint string }

// notWellFormed is the Reason of a CRD that only the server's validation has seen.
const notWellFormed = "the other rules run once the server accepts it"

func isReadable(source *manifest.Object) bool {
	return source.Content != nil && source.APIVersion != "" && source.Kind != ""
}

func (s *subject) examine(ctx context.Context) (err error) {
	for _, fault := range s.source.Faults {
		s.result.Findings = append(s.result.Findings, finding.At(fault.Position, report.Finding{
			Severity: report.Error, Rule: unreadable, Field: fault.Field, Message: fault.Message,
			Hint: cmp.Or(fault.Hint, "mend the text, so that it reads as one Kubernetes object"),
		}))
	}
	if !isReadable(s.source) {
		return nil
	}
	wellFormed, err := s.askServer(ctx)
	if err != nil {
		return err
	}
	if !wellFormed {
		s.result.Reason = notWellFormed
		return nil
	}
	if err := s.decode(); err != nil {
		return err
	}
	s.checkEachVersion()
	if err := s.checkSize(); err != nil {
		return err
	}
	return s.compareVersions(ctx)
}

func (s *subject) decode() (err error) {
	if s.crd, err = crdfile.Decode(s.source); err != nil {
		return err
	}
	for i, written := range s.crd.Spec.Versions {
		v := version{CustomResourceDefinitionVersion: written, field: fmt.Sprintf("spec.versions[%d]", i)}
		if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(v.Schema.OpenAPIV3Schema, &v.internal, nil); err != nil {
			return err
		}
		v.root = newRoot(v.Schema.OpenAPIV3Schema, v.field+".schema.openAPIV3Schema")
		if v.Storage {
			s.versions = slices.Insert(s.versions, 0, v)
		} else if v.Served {
			s.versions = append(s.versions, v)
		}
	}
	return nil
}

// checkEachVersion says once what is true of several versions.
func (s *subject) checkEachVersion() {
	var firsts []note
	alsoIn := map[note][]string{}
	seen := map[note]note{}
	for _, v := range s.versions {
		rules := compileRules(v)
		for _, n := range slices.Concat(
			checkDeprecation(v), checkStatus(v), checkConditions(v), checkColumns(v), checkScale(v),
			checkTransitions(rules), checkCost(v, rules), s.checkConventions(v),
		) {
			key := note{rule: n.rule, message: n.message}
			if first, ok := seen[key]; !ok {
				seen[key], firsts = n, append(firsts, n)
			} else if strings.HasPrefix(first.field, v.field) {
				firsts = append(firsts, n)
			} else if !slices.Contains(alsoIn[first], v.Name) {
				alsoIn[first] = append(alsoIn[first], v.Name)
			}
		}
	}
	for _, n := range firsts {
		if others := alsoIn[n]; len(others) > 0 {
			n.message += " (also in " + strings.Join(others, ", ") + ")"
		}
		s.add(report.Warning, n)
	}
}

func (s *subject) add(severity report.Severity, n note) {
	s.result.Findings = append(s.result.Findings, finding.At(s.source.Locate(n.field), report.Finding{
		Severity: severity, Rule: n.rule, Field: n.field, Message: n.message, Hint: n.hint,
	}))
}

// few names the first items, and counts the rest.
func few(items []string) string {
	const shown = 3
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

// grouped is one note for all the fields that break a rule, placed at the first.
func grouped(rule string, nodes []*node, message, hint string) []note {
	if len(nodes) == 0 {
		return nil
	}
	return []note{{rule, nodes[0].field, message + ": " + few(pathsOf(nodes)), hint}}
}
