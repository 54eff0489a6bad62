package lint

import (
	"context"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdkit/crdkit/internal/report"
)

func checkDeprecation(v version) []note {
	if !v.Storage || !v.Deprecated {
		return nil
	}
	return []note{{
		deprecatedStorage, v.field + ".deprecated",
		v.Name + " is deprecated but is the storage version, so each write adds to what must be migrated before it can go",
		"move storage: true to its successor, then run crdkit migrate",
	}}
}

// compareVersions holds each served version against the storage version. Under
// conversion None, only the schema of the version that a client names validates its write.
func (s *subject) compareVersions(ctx context.Context) error {
	if s.crd.Spec.Conversion.Strategy != apiextensionsv1.NoneConverter {
		return nil
	}
	storage, prover := s.versions[0], newProver(s)
	for _, served := range s.versions[1:] {
		bySort := map[gapSort][]gap{}
		for _, g := range compare(served.root, storage.root) {
			bySort[g.sort] = append(bySort[g.sort], g)
		}
		for _, sort := range []gapSort{open, pruned, retyped, constrained} {
			gaps := bySort[sort]
			if len(gaps) == 0 {
				continue
			}
			shown, evidence, err := prover.proveOne(ctx, served, storage, gaps)
			if err != nil {
				return err
			}
			switch {
			case sort != constrained:
				s.add(report.Error, gapNote(backDoor, served, storage, gaps, shown, evidence))
			case evidence != "":
				s.add(report.Warning, gapNote(looserVersion, served, storage, gaps[shown:shown+1], 0, evidence))
				bySort[sort] = slices.Delete(gaps, shown, shown+1)
			}
		}
		if lesser := slices.Concat(bySort[missing], bySort[constrained]); len(lesser) > 0 {
			s.add(report.Warning, note{
				versionDifference, lesser[0].served.field,
				fmt.Sprintf("%s differs from the storage version %s, with no conversion between them: %s", served.Name, storage.Name, few(describe(lesser))),
				alignHint(served, storage),
			})
		}
	}
	return nil
}

var gapMessages = map[gapSort]string{
	open:        "%s takes any value where the storage version %s does not: %s",
	pruned:      "%s takes fields that the storage version %s silently prunes: %s",
	retyped:     "%s takes types that the storage version %s forbids: %s",
	constrained: "%s takes values that the storage version %s refuses: %s",
}

// gapNote puts the gap that the evidence is for first.
func gapNote(rule string, served, storage version, gaps []gap, shown int, evidence string) note {
	gaps = slices.Concat(gaps[shown:shown+1], gaps[:shown], gaps[shown+1:])
	message := fmt.Sprintf(gapMessages[gaps[0].sort], served.Name, storage.Name, few(describe(gaps)))
	if evidence != "" {
		message += "; " + evidence
	}
	return note{rule, gaps[0].served.field, message, alignHint(served, storage)}
}

func alignHint(served, storage version) string {
	return fmt.Sprintf("give %s the schema of %s, stop serving it, or add a conversion webhook", served.Name, storage.Name)
}

func describe(gaps []gap) []string {
	texts := make([]string, len(gaps))
	for i, g := range gaps {
		texts[i] = g.served.String()
		if g.detail != "" {
			texts[i] += " (" + g.detail + ")"
		}
	}
	return texts
}
