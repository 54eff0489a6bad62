// Package against finds the errors that a change of CRDs causes in existing objects.
// It is separate from package diff because it links the API server.
package against

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/crd/diff"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Options say which objects to try.
type Options struct {
	// Paths are files, folders and "-".
	Paths []string
	// KubernetesVersion is the release to behave as. Empty means the newest.
	KubernetesVersion string
	// Stdin is read for the path "-".
	Stdin io.Reader
}

// Run returns the objects in files that have new errors under the current CRDs.
// The reviews count all the others.
func Run(ctx context.Context, old, current []crdfile.CRD, options Options) ([]report.Object, []report.Review, error) {
	w, err := workspace.Open(ctx, options.Paths, workspace.Options{Stdin: options.Stdin})
	if err != nil {
		return nil, nil, err
	}
	upgrade, err := NewUpgrade(old, current, options.KubernetesVersion)
	if err != nil {
		return nil, nil, err
	}
	t := tally{upgrade: upgrade, seen: map[*manifest.File]int{}}
	if err := w.Scan(ctx, func(object *manifest.Object) error { return t.add(ctx, object) }); err != nil {
		return nil, nil, err
	}
	return t.refused, append(t.reviews(), w.Reviews()...), nil
}

type tally struct {
	upgrade *Upgrade
	seen    map[*manifest.File]int

	refused                      []report.Object
	tried, otherKinds, encrypted int
	// These hold positions, as file:line.
	alreadyRefused, unreadable []string
}

func (t *tally) add(ctx context.Context, object *manifest.Object) error {
	index, position := t.seen[object.File], fmt.Sprintf("%s:%d", object.File.Path, object.Line)
	t.seen[object.File]++
	_, defined := t.upgrade.changes[object.GroupVersionKind().GroupKind()]
	switch {
	case object.Skip != "" && !object.Unreadable:
		return nil
	case object.Content == nil || len(object.Findings) > 0:
		t.unreadable = append(t.unreadable, position)
		return nil
	case !defined:
		t.otherKinds++
		return nil
	}
	t.tried++
	if len(object.Encrypted) > 0 {
		t.encrypted++
	}
	causes, err := t.upgrade.NewErrors(ctx, object)
	if err != nil {
		return err
	}
	if len(causes) > 0 {
		t.refused = append(t.refused, refusedObject(object, index, causes))
		return nil
	}
	if causes, err = t.upgrade.old.Validate(ctx, object); len(causes) > 0 {
		t.alreadyRefused = append(t.alreadyRefused, position)
	}
	return err
}

func refusedObject(object *manifest.Object, index int, causes []dryrun.Cause) report.Object {
	var findings []report.Finding
	for _, cause := range causes {
		findings = append(findings, report.Finding{
			Severity: report.Error, Rule: diff.ObjectRefused, Field: cause.Field, Message: cause.Message,
			Hint: "change this object before the upgrade, or loosen the new CRD",
		}.At(object.Locate(cause.Field)))
	}
	slices.SortStableFunc(findings, func(a, b report.Finding) int { return cmp.Compare(a.Line, b.Line) })
	refused := object.Report()
	refused.Index, refused.Status, refused.Findings = index, report.Invalid, slices.Compact(findings)
	return refused
}

func (t *tally) reviews() []report.Review {
	tried := fmt.Sprintf("tried %s: %d newly refused, %d already refused by the old CRDs",
		report.Counted(t.tried, "object"), len(t.refused), len(t.alreadyRefused))
	if len(t.alreadyRefused) > 0 {
		tried += " (the first at " + t.alreadyRefused[0] + ")"
	}
	if t.otherKinds > 0 {
		tried += fmt.Sprintf("; left out %d of kinds that the old CRDs do not define", t.otherKinds)
	}
	reviews := []report.Review{{Message: tried}}
	if len(t.unreadable) > 0 {
		reviews = append(reviews, report.Review{Message: fmt.Sprintf("%s could not be read, the first at %s; crdkit check says why",
			report.Counted(len(t.unreadable), "document"), t.unreadable[0])})
	}
	if t.encrypted > 0 {
		reviews = append(reviews, report.Review{Message: "the encrypted values of " + report.Counted(t.encrypted, "object") + " were not tried"})
	}
	return reviews
}
