package against

import (
	"context"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/crd/diff"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/upstream"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Upgrade is a change from one set of CRDs to another.
type Upgrade struct {
	old, current Schemas
	// changes holds the diff of each kind that the old CRDs define.
	changes map[schema.GroupKind][]report.Finding
}

// NewUpgrade compares two sets of CRDs. An empty kubernetesVersion means the newest.
func NewUpgrade(old, current []crdfile.CRD, kubernetesVersion string) (u *Upgrade, err error) {
	u = &Upgrade{changes: map[schema.GroupKind][]report.Finding{}}
	if u.old, err = NewSchemas(old, kubernetesVersion); err != nil {
		return nil, err
	}
	if u.current, err = NewSchemas(current, kubernetesVersion); err != nil {
		return nil, err
	}
	byName := map[string][]report.Finding{}
	for _, changed := range diff.Compare(old, current) {
		byName[changed.Name] = changed.Findings
	}
	for _, crd := range old {
		u.changes[kindOf(crd)] = byName[crd.Name]
	}
	return u, nil
}

// NewErrors returns the errors that an object has under the new CRDs and did not have under the old.
// They quote no value of a Secret within it.
func (u *Upgrade) NewErrors(ctx context.Context, object *manifest.Object) ([]dryrun.Cause, error) {
	var secrets report.Secrets
	secrets.AddObject(object.Content)
	causes, err := u.newErrors(ctx, object)
	for i, cause := range causes {
		causes[i].Message = secrets.Hide(cause.Message, report.AnyLength)
	}
	return causes, err
}

func (u *Upgrade) newErrors(ctx context.Context, object *manifest.Object) ([]dryrun.Cause, error) {
	after, err := u.current.Validate(ctx, object)
	if err != nil || len(after) == 0 {
		return nil, err
	}
	before, err := u.old.Validate(ctx, object)
	if err != nil {
		return nil, err
	}
	if len(before) == 0 {
		return after, nil
	}
	// One error can hide another: of a string's length and pattern, the server reports
	// only the first that fails. What a safe change uncovers is not new.
	return slices.DeleteFunc(unmatched(after, before), func(cause dryrun.Cause) bool {
		return !u.hasUnsafeChange(object.GroupVersionKind(), cause.Field) || wasNotValidated(cause.Field, before)
	}), nil
}

// unmatched pairs each error in before with at most one in after, and returns the rest of after.
// Equal errors are paired first, then those of the same field and constraint.
func unmatched(after, before []dryrun.Cause) []dryrun.Cause {
	type key struct{ field, constraint string }
	unpaired := map[key]int{}
	gone := sets.New(before...).Delete(after...)
	for cause := range gone {
		unpaired[key{cause.Field, constraintOf(cause)}]++
	}
	unchanged := sets.New(before...)
	var rest []dryrun.Cause
	for _, cause := range after {
		switch k := (key{cause.Field, constraintOf(cause)}); {
		case unchanged.Has(cause):
		case unpaired[k] > 0:
			unpaired[k]--
		default:
			rest = append(rest, cause)
		}
	}
	return rest
}

// constraintOf names the kind of constraint that failed, without its limit or wording.
func constraintOf(cause dryrun.Cause) string {
	switch cause.Rule {
	case dryrun.InvalidValue:
		return upstream.SchemaKeyword(cause.Message)
	case "required", "forbidden", dryrun.DuplicateValue:
		// A CEL rule can give any of these as its reason, in place of InvalidValue.
		return ""
	}
	return cause.Rule
}

// hasUnsafeChange says whether a change that is breaking, or to review, is at, above or below a field.
func (u *Upgrade) hasUnsafeChange(kind schema.GroupVersionKind, field string) bool {
	return slices.ContainsFunc(u.changes[kind.GroupKind()], func(change report.Finding) bool {
		// As in "v1 spec.ports[*].name". A change with no path is to a whole version or CRD.
		version, path, hasPath := strings.Cut(change.Field, " ")
		if change.Severity == report.Info || hasPath && version != kind.Version {
			return false
		}
		// A map's key may hold dots, so the path is only compared up to the first key.
		path, _, _ = strings.Cut(path, "[*]")
		return !hasPath || field == "" || dryrun.Within(field, path) || dryrun.Within(path, field)
	})
}

// wasNotValidated says whether the old CRDs refused a field without looking at its value.
func wasNotValidated(field string, before []dryrun.Cause) bool {
	return slices.ContainsFunc(before, func(cause dryrun.Cause) bool {
		notServed := cause.Rule == ""
		return notServed || cause.Rule == dryrun.UnknownField && dryrun.Within(field, cause.Field)
	})
}
