package lint

import (
	"context"
	"fmt"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/crdkit/crdkit/internal/report"
)

func checkDeprecation(v version) []ruleFinding {
	if !v.Storage || !v.Deprecated {
		return nil
	}
	return []ruleFinding{{
		deprecatedStorage, v.field + ".deprecated",
		v.Name + " is deprecated but is the storage version, so new objects are still stored in it, and must be migrated before it can be removed",
		"move storage: true to its successor, then run crdkit migrate",
	}}
}

// compareVersions compares each served version with the storage version. Under
// conversion None, only the schema of the version that a client names validates its write.
func (s *subject) compareVersions(ctx context.Context) error {
	if s.crd.Spec.Conversion.Strategy != apiextensionsv1.NoneConverter {
		return nil
	}
	storage, prover := s.versions[0], newProver(s)
	for _, served := range s.versions[1:] {
		byKind := map[differenceKind][]difference{}
		for _, d := range compare(served.root, storage.root) {
			byKind[d.kind] = append(byKind[d.kind], d)
		}
		for _, kind := range []differenceKind{open, pruned, retyped, constrained} {
			differences := byKind[kind]
			if len(differences) == 0 {
				continue
			}
			proven, evidence, err := prover.findExample(ctx, served, storage, differences)
			if err != nil {
				return err
			}
			switch {
			case kind != constrained:
				s.add(report.Error, differenceFinding(backDoor, served, storage, differences, proven, evidence))
			case evidence != "":
				s.add(report.Warning, differenceFinding(looserVersion, served, storage, differences[proven:proven+1], 0, evidence))
				byKind[kind] = slices.Delete(differences, proven, proven+1)
			}
		}
		if minor := slices.Concat(byKind[missing], byKind[constrained]); len(minor) > 0 {
			s.add(report.Warning, ruleFinding{
				versionDifference, minor[0].served.field,
				fmt.Sprintf("%s differs from the storage version %s, with no conversion between them: %s", served.Name, storage.Name, abbreviate(describe(minor))),
				alignHint(served, storage),
			})
		}
	}
	return nil
}

var differenceMessages = map[differenceKind]string{
	open:        "%s takes any value where the storage version %s does not: %s",
	pruned:      "%s takes fields that the storage version %s silently prunes: %s",
	retyped:     "%s takes types that the storage version %s forbids: %s",
	constrained: "%s takes values that the storage version %s refuses: %s",
}

// differenceFinding lists first the difference that the evidence is for.
func differenceFinding(rule string, served, storage version, differences []difference, proven int, evidence string) ruleFinding {
	differences = slices.Concat(differences[proven:proven+1], differences[:proven], differences[proven+1:])
	message := fmt.Sprintf(differenceMessages[differences[0].kind], served.Name, storage.Name, abbreviate(describe(differences)))
	if evidence != "" {
		message += "; " + evidence
	}
	return ruleFinding{rule, differences[0].served.field, message, alignHint(served, storage)}
}

func alignHint(served, storage version) string {
	return fmt.Sprintf("give %s the schema of %s, stop serving it, or add a conversion webhook", served.Name, storage.Name)
}

func describe(differences []difference) []string {
	texts := make([]string, len(differences))
	for i, d := range differences {
		texts[i] = d.served.String()
		if d.detail != "" {
			texts[i] += " (" + d.detail + ")"
		}
	}
	return texts
}
