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

	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/crd/diff"
	"github.com/crdkit/crdkit/internal/crd/diff/against"
	"github.com/crdkit/crdkit/internal/live"
	"github.com/crdkit/crdkit/internal/live/install"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Examine returns the diff of each CRD among objects that the cluster already has,
// and the live objects that have new errors under it. It writes nothing.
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
	merged, applyErr := install.DryRunCRD(ctx, cluster.Dynamic, object)
	old, err := cluster.CRDs.Get(ctx, object.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, applyErr
	}
	if err != nil {
		return nil, err
	}
	if applyErr != nil {
		if len(old.Status.StoredVersions) > 1 {
			return nil, fmt.Errorf("%w\nto drop a stored version, first run: crdkit migrate %s", applyErr, old.Name)
		}
		return nil, applyErr
	}
	current := new(live.CRD)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(merged.Object, current); err != nil {
		return nil, err
	}
	if current.Generation == old.Generation {
		return nil, nil
	}
	before, after := crdfile.CRD{CustomResourceDefinition: old, Source: object}, crdfile.CRD{CustomResourceDefinition: current, Source: object}
	changes := diff.Compare([]crdfile.CRD{before}, []crdfile.CRD{after})
	refused, err := newlyRefused(ctx, cluster, before, after)
	return append(changes, refused...), err
}

// newlyRefused validates the live objects in a version that both CRDs serve.
// If there is no such version, the diff already reports a breaking change.
func newlyRefused(ctx context.Context, cluster *live.Cluster, old, current crdfile.CRD) (refused []report.Object, err error) {
	shared := ""
	for _, version := range old.Spec.Versions {
		if version.Served && apihelpers.HasServedCRDVersion(current.CustomResourceDefinition, version.Name) && (shared == "" || version.Storage) {
			shared = version.Name
		}
	}
	if shared == "" {
		return nil, nil
	}
	upgrade, err := against.NewUpgrade([]crdfile.CRD{old}, []crdfile.CRD{current}, "")
	if err != nil {
		return nil, err
	}
	err = cluster.Pages(ctx, cluster.Resource(old.CustomResourceDefinition, shared), func(page []unstructured.Unstructured, _ int64) error {
		for i := range page {
			object := against.FromCluster(&page[i])
			newErrors, err := upgrade.NewErrors(ctx, object)
			if err != nil {
				return err
			}
			if len(newErrors) > 0 {
				refused = append(refused, refusedObject(object, len(refused), newErrors))
			}
		}
		return nil
	})
	return refused, err
}

func refusedObject(object *manifest.Object, index int, newErrors []dryrun.Cause) report.Object {
	refused := report.Object{
		File: "cluster", Index: index, Status: report.Invalid,
		APIVersion: object.APIVersion, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name,
	}
	for _, newError := range newErrors {
		refused.Findings = append(refused.Findings, report.Finding{
			Severity: report.Error, Rule: diff.ObjectRefused, Field: newError.Field, Message: newError.Message,
			Hint: "change this object first, or loosen the new CRD",
		})
	}
	return refused
}
