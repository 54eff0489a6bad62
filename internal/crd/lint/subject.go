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
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// subject is the CRD that is being linted, with its result so far.
type subject struct {
	*Linter
	source *manifest.Object
	result report.Object
	// recorded rebuilds each finding for the cache, with its position in another copy of the CRD.
	recorded []func(*manifest.Object) report.Finding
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

// ruleFinding is a finding that has no position yet.
type ruleFinding struct{ rule, field, message, hint string }

// notWellFormed is the Reason of a CRD that only the server's validation has seen.
const notWellFormed = "the other rules run once the server accepts it"

func isReadable(source *manifest.Object) bool {
	return source.Content != nil && source.APIVersion != "" && source.Kind != ""
}

func (s *subject) runRules(ctx context.Context) (err error) {
	for _, found := range s.source.Findings {
		found.Rule, found.Hint = unreadable, cmp.Or(found.Hint, "fix the text, so that it reads as one Kubernetes object")
		s.result.Findings = append(s.result.Findings, found)
	}
	if !isReadable(s.source) {
		return nil
	}
	wellFormed, err := s.validateOnServer(ctx)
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

// checkEachVersion runs the rules on each version, and reports only once a finding that several versions share.
func (s *subject) checkEachVersion() {
	var reported []ruleFinding
	alsoIn := map[ruleFinding][]string{}
	seen := map[ruleFinding]ruleFinding{}
	for _, v := range s.versions {
		rules := compileRules(v)
		for _, n := range slices.Concat(
			checkDeprecation(v), checkStatus(v), checkConditions(v), checkColumns(v), checkScale(v),
			checkTransitions(rules), checkCost(v, rules), s.checkConventions(v),
		) {
			key := ruleFinding{rule: n.rule, message: n.message}
			if first, ok := seen[key]; !ok {
				seen[key], reported = n, append(reported, n)
			} else if strings.HasPrefix(first.field, v.field) {
				reported = append(reported, n)
			} else if !slices.Contains(alsoIn[first], v.Name) {
				alsoIn[first] = append(alsoIn[first], v.Name)
			}
		}
	}
	for _, n := range reported {
		if others := alsoIn[n]; len(others) > 0 {
			n.message += " (also in " + strings.Join(others, ", ") + ")"
		}
		s.add(report.Warning, n)
	}
}

func (s *subject) add(severity report.Severity, n ruleFinding) {
	s.record(func(source *manifest.Object) report.Finding {
		return report.Finding{Severity: severity, Rule: n.rule, Field: n.field, Message: n.message, Hint: n.hint}.At(source.Locate(n.field))
	})
}

// record adds a finding, which locate builds with its position in the CRD's text.
func (s *subject) record(locate func(*manifest.Object) report.Finding) {
	s.recorded, s.result.Findings = append(s.recorded, locate), append(s.result.Findings, locate(s.source))
}

// abbreviate lists the first three items and counts the rest.
func abbreviate(items []string) string { return report.FirstFew(items, 3) }

// groupedFinding is one finding for all the fields that break a rule, positioned at the first.
func groupedFinding(rule string, nodes []*node, message, hint string) []ruleFinding {
	if len(nodes) == 0 {
		return nil
	}
	return []ruleFinding{{rule, nodes[0].field, message + ": " + abbreviate(pathsOf(nodes)), hint}}
}
