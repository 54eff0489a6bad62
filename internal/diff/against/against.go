// Package against finds the objects that old CRDs accept and new ones refuse.
// It is apart from package diff because it links the API server.
package against

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/crdfile"
	"github.com/crdkit/crdkit/internal/diff"
	"github.com/crdkit/crdkit/internal/dryrun"
	"github.com/crdkit/crdkit/internal/manifest"
	"github.com/crdkit/crdkit/internal/report"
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

// Run creates each object under the old CRDs and under the new, and returns
// those that only the new ones refuse. The reviews count all the others.
func Run(ctx context.Context, old, current []crdfile.CRD, options Options) ([]report.Object, []report.Review, error) {
	files, err := manifest.List(ctx, options.Paths, manifest.Options{Stdin: options.Stdin})
	if err != nil {
		return nil, nil, err
	}
	t := trial{kinds: map[schema.GroupKind]bool{}, seen: map[*manifest.File]int{}}
	for _, crd := range old {
		t.kinds[kindOf(crd)] = true
	}
	if t.old, err = serve(old, options.KubernetesVersion); err != nil {
		return nil, nil, err
	}
	if t.current, err = serve(current, options.KubernetesVersion); err != nil {
		return nil, nil, err
	}
	if err := manifest.Scan(ctx, files, "", func(object *manifest.Object) error { return t.try(ctx, object) }); err != nil {
		return nil, nil, err
	}
	return t.refused, t.reviews(), nil
}

func kindOf(crd crdfile.CRD) schema.GroupKind {
	return schema.GroupKind{Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind}
}

func serve(crds []crdfile.CRD, kubernetesVersion string) (*dryrun.Server, error) {
	server, err := dryrun.New(kubernetesVersion)
	if err != nil {
		return nil, err
	}
	for _, crd := range crds {
		server.Define(dryrun.CRD{
			Kind: kindOf(crd), Origin: fmt.Sprintf("%s:%d", crd.Source.File.Path, crd.Source.Line), Trusted: true,
			Content: func() (map[string]any, error) {
				return runtime.DefaultUnstructuredConverter.ToUnstructured(crd.CustomResourceDefinition)
			},
		})
	}
	return server, nil
}

type trial struct {
	old, current *dryrun.Server
	kinds        map[schema.GroupKind]bool
	seen         map[*manifest.File]int

	refused                      []report.Object
	tried, otherKinds, encrypted int
	// These hold places, as file:line.
	alreadyRefused, unreadable []string
}

func (t *trial) try(ctx context.Context, object *manifest.Object) error {
	index, place := t.seen[object.File], fmt.Sprintf("%s:%d", object.File.Path, object.Line)
	t.seen[object.File]++
	switch {
	case object.Skip != "":
		return nil
	case object.Content == nil || len(object.Faults) > 0:
		t.unreadable = append(t.unreadable, place)
		return nil
	case !t.kinds[object.GroupVersionKind().GroupKind()]:
		t.otherKinds++
		return nil
	}
	t.tried++
	if len(object.Encrypted) > 0 {
		t.encrypted++
	}
	causes, err := judge(ctx, t.old, object)
	if err != nil {
		return err
	}
	if len(causes) > 0 {
		t.alreadyRefused = append(t.alreadyRefused, place)
		return nil
	}
	if causes, err = judge(ctx, t.current, object); len(causes) > 0 {
		t.refused = append(t.refused, refusal(object, index, causes))
	}
	return err
}

func judge(ctx context.Context, server *dryrun.Server, object *manifest.Object) ([]dryrun.Cause, error) {
	resource, err := server.Resource(ctx, object.APIVersion, object.Kind)
	if notServed, ok := errors.AsType[*dryrun.NotServedError](err); ok {
		return []dryrun.Cause{{Field: notServed.Field, Message: notServed.Message}}, nil
	}
	if undefined, ok := errors.AsType[*dryrun.UndefinedError](err); ok && undefined.Cause == nil {
		return []dryrun.Cause{{Field: "kind", Message: undefined.Error()}}, nil
	}
	if err != nil {
		return nil, err
	}
	answer, err := resource.Judge(ctx, dryrun.Request{
		Content: runtime.DeepCopyJSON(object.Content),
		// An encrypted value is only a stand-in, but a field that is gone is gone.
		Ignore: func(cause dryrun.Cause) bool {
			return cause.Rule != dryrun.UnknownField && slices.Contains(object.Encrypted, cause.Field)
		},
	})
	return answer.Causes, err
}

func refusal(object *manifest.Object, index int, causes []dryrun.Cause) report.Object {
	var findings []report.Finding
	for _, cause := range causes {
		// A schema or a rule can quote any part of the object.
		if object.Sensitive() && cause.Rule != "" {
			cause.Message = cause.Rule + " (the server's words are withheld, as the object holds a secret)"
		}
		position := object.Locate(cause.Field)
		findings = append(findings, report.Finding{
			Severity: report.Error, Rule: diff.ObjectRefused, Field: cause.Field, Message: cause.Message,
			Hint: "the old CRDs accept this object; change it before the upgrade, or loosen the new CRD",
			Line: position.Line, Column: position.Column, Width: position.Width, Excerpt: position.Excerpt,
		})
	}
	// The server's order follows Go's maps.
	slices.SortFunc(findings, func(a, b report.Finding) int {
		return cmp.Or(cmp.Compare(a.Line, b.Line), cmp.Compare(a.Field, b.Field), cmp.Compare(a.Message, b.Message))
	})
	return report.Object{
		File: object.File.Path, Index: index, Line: object.Line, Template: object.Template,
		APIVersion: object.APIVersion, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name,
		Status: report.Invalid, Findings: slices.Compact(findings),
	}
}

func (t *trial) reviews() []report.Review {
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
