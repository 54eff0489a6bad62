// Package upgrade finds what applying CRDs would break in a running cluster.
package upgrade

import (
	"context"
	"fmt"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdkit/crdkit/internal/crdfile"
	"github.com/crdkit/crdkit/internal/diff"
	"github.com/crdkit/crdkit/internal/diff/against"
	"github.com/crdkit/crdkit/internal/install"
	"github.com/crdkit/crdkit/internal/live"
	"github.com/crdkit/crdkit/internal/manifest"
	"github.com/crdkit/crdkit/internal/report"
)

// Examine writes nothing. It returns the diff of each CRD among objects that the
// cluster already has, and the live objects that the new schemas refuse.
func Examine(ctx context.Context, cluster *live.Cluster, objects []*manifest.Object) (found []report.Object, err error) {
	for _, object := range install.CRDs(objects) {
		more, err := examine(ctx, cluster, object)
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %s: %w", object.File.Path, object.Line, object.Name, err)
		}
		found = append(found, more...)
	}
	return found, nil
}

func examine(ctx context.Context, cluster *live.Cluster, object *manifest.Object) ([]report.Object, error) {
	// The server's merge keeps what others set, such as an injected conversion webhook.
	merged, refusal := install.Try(ctx, cluster.Dynamic, object)
	old, err := cluster.CRDs.Get(ctx, object.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, refusal
	}
	if err != nil {
		return nil, err
	}
	if refusal != nil {
		if len(old.Status.StoredVersions) > 1 {
			return nil, fmt.Errorf("%w\nto drop a stored version, first run: crdkit migrate %s", refusal, old.Name)
		}
		return nil, refusal
	}
	current := new(live.CRD)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(merged.Object, current); err != nil {
		return nil, err
	}
	if current.Generation == old.Generation {
		return nil, nil
	}
	changes := diff.Compare([]crdfile.CRD{{CustomResourceDefinition: old, Source: object}}, []crdfile.CRD{{CustomResourceDefinition: current, Source: object}})
	refused, err := tryObjects(ctx, cluster, old, current)
	return append(changes, refused...), err
}

// tryObjects reads them in a version that both CRDs serve. With none, the diff is breaking already.
func tryObjects(ctx context.Context, cluster *live.Cluster, old, current *live.CRD) (refused []report.Object, err error) {
	shared := ""
	for _, version := range old.Spec.Versions {
		if version.Served && apihelpers.HasServedCRDVersion(current, version.Name) && (shared == "" || version.Storage) {
			shared = version.Name
		}
	}
	if shared == "" {
		return nil, nil
	}
	before, err := against.NewSchema(old)
	if err != nil {
		return nil, err
	}
	after, err := against.NewSchema(current)
	if err != nil {
		return nil, err
	}
	err = cluster.Pages(ctx, cluster.Resource(old, shared), func(page []unstructured.Unstructured, _ int64) error {
		for i := range page {
			object := &page[i]
			faults, err := after.Faults(ctx, object)
			if err != nil {
				return err
			}
			if faults == "" {
				continue
			}
			if already, err := before.Faults(ctx, object); err != nil {
				return err
			} else if already != faults {
				refused = append(refused, report.Object{
					File: "cluster", Index: len(refused), Status: report.Invalid,
					APIVersion: object.GetAPIVersion(), Kind: object.GetKind(), Namespace: object.GetNamespace(), Name: object.GetName(),
					Findings: []report.Finding{{Severity: report.Error, Rule: diff.ObjectRefused, Message: faults, Hint: "change this object first, or loosen the new CRD"}},
				})
			}
		}
		return nil
	})
	return refused, err
}
