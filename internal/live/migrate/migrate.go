// Package migrate rewrites a CRD's objects in its storage version, so that the
// other versions can be dropped.
package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/endpoints/discovery"
	"k8s.io/client-go/util/retry"

	"github.com/crdkit/crdkit/internal/live"
	"github.com/crdkit/crdkit/internal/live/crdready"
)

// Options tune a migration. The rate is that of the cluster's client.
type Options struct {
	// Workers is how many writes are under way at once. The default is one.
	Workers int
	// DryRun has the server try each write, and keep none.
	DryRun bool
	// ReadAt is when the CRD was read, so that CRDs that were read together settle together. The default is now.
	ReadAt time.Time
	// Progress and Failed are optional, and are called one at a time.
	Progress func(done, total int64)
	Failed   func(object string, err error)
}

// Result says what was done.
type Result struct {
	Storage           string
	Rewritten, Failed int64
	// Droppable versions can leave the CRD. StillServed ones hold no data, but
	// their clients can still write managedFields entries.
	Droppable, StillServed []string
}

// Run migrates one CRD. status.storedVersions is trimmed last, and only if no
// object failed, so a run can be cut off anywhere and repeated.
func Run(ctx context.Context, cluster *live.Cluster, crd *live.CRD, options Options) (result Result, err error) {
	if result.Storage, err = apihelpers.GetCRDStorageVersion(crd); err != nil {
		return result, err
	}
	version := live.ReadVersion(crd)
	if version == nil {
		return result, errors.New("it serves no version, so its objects cannot be reached")
	}
	elapsed := time.Since(cmp.Or(options.ReadAt, time.Now()))
	if err := awaitStorageVersion(ctx, cluster, crd, version.Name, result.Storage); err != nil {
		return result, err
	}
	// Until the server has settled, a rewrite succeeds and stores nothing.
	if !options.DryRun && !slices.Equal(crd.Status.StoredVersions, []string{result.Storage}) {
		if err := crdready.Settle(ctx, elapsed); err != nil {
			return result, err
		}
	}
	w := rewriter{crd: crd, resource: cluster.Resource(crd, version.Name), hasStatus: live.HasStatus(version)}
	if options.DryRun {
		w.dryRun = []string{metav1.DryRunAll}
	}
	var resultLock sync.Mutex
	err = cluster.Pages(ctx, w.resource, func(page []unstructured.Unstructured, left int64) error {
		total := result.Rewritten + result.Failed + int64(len(page)) + left
		var workers errgroup.Group
		workers.SetLimit(max(options.Workers, 1))
		for i := range page {
			workers.Go(func() error {
				err := w.rewrite(ctx, &page[i])
				resultLock.Lock()
				defer resultLock.Unlock()
				if ctx.Err() != nil {
					return ctx.Err()
				}
				if err == nil {
					result.Rewritten++
				} else if result.Failed++; options.Failed != nil {
					options.Failed(live.Name(&page[i]), err)
				}
				if options.Progress != nil {
					options.Progress(result.Rewritten+result.Failed, total)
				}
				return nil
			})
		}
		return workers.Wait()
	})
	if err != nil || result.Failed > 0 {
		return result, err
	}
	if err := trimStoredVersions(ctx, cluster, crd, result.Storage, w.dryRun); err != nil {
		return result, err
	}
	for _, other := range crd.Spec.Versions {
		if other.Served && !other.Storage {
			result.StillServed = append(result.StillServed, other.Name)
		} else if !other.Storage {
			result.Droppable = append(result.Droppable, other.Name)
		}
	}
	return result, nil
}

// awaitStorageVersion waits for a server that has only just been given its storage
// version. Until it has caught up, it would write the old one again.
func awaitStorageVersion(ctx context.Context, cluster *live.Cluster, crd *live.CRD, served, storage string) error {
	wanted := discovery.StorageVersionHash(crd.Spec.Group, storage, crd.Spec.Names.Kind)
	var last error
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, 30*time.Second, true, func(ctx context.Context) (bool, error) {
		var list metav1.APIResourceList
		last = cluster.Kube.Discovery().RESTClient().Get().AbsPath("/apis", crd.Spec.Group, served).Do(ctx).Into(&list)
		return slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool {
			return r.Name == crd.Spec.Names.Plural && r.StorageVersionHash == wanted
		}), nil
	})
	if err != nil {
		return fmt.Errorf("the server does not show %s as the storage version: %w", storage, cmp.Or(last, err))
	}
	return nil
}

func trimStoredVersions(ctx context.Context, cluster *live.Cluster, before *live.CRD, storage string, dryRun []string) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		now, err := cluster.CRDs.Get(ctx, before.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if now.UID != before.UID || now.Generation != before.Generation {
			return errors.New("the CRD changed during the migration, so status.storedVersions was left alone: run this again")
		}
		now.Status.StoredVersions = []string{storage}
		_, err = cluster.CRDs.UpdateStatus(ctx, now, metav1.UpdateOptions{DryRun: dryRun})
		return err
	})
}
