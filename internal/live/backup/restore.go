package backup

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery/cached/memory"
	"k8s.io/client-go/restmapper"

	"github.com/crdkit/crdkit/internal/live"
	"github.com/crdkit/crdkit/internal/system/parallel"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// DefaultWorkers is the default of Options.Workers.
const DefaultWorkers = 8

// Options tune Restore.
type Options struct {
	// Overwrite replaces custom resources that exist. CRDs and Namespaces are never replaced.
	Overwrite bool
	// DryRun only reads.
	DryRun bool
	// Workers is how many objects are restored at once. It does not change the Result.
	Workers int
	// Stdin is read if the path is "-".
	Stdin io.Reader
	// Progress is optional.
	Progress func(done, total int64)
}

// Result counts the documents of a restore.
type Result struct {
	Restored, Kept int
	// Failures are objects that the server refused. Orphans name owners that were
	// not found, whose references were left out.
	Failures, Orphans []string
}

// Restore reads the whole backup before it writes anything. It then creates the CRDs,
// the Namespaces, and the objects without their owners. It sets the owners once all exist,
// or the garbage collector would delete an object whose owner was not restored yet.
func Restore(ctx context.Context, cluster *live.Cluster, path string, options Options) (Result, error) {
	in, err := openInput(ctx, path, options.Stdin)
	if err != nil {
		return Result{}, err
	}
	defer in.close()
	options.Workers = cmp.Or(options.Workers, DefaultWorkers)
	r := &restorer{
		cluster: cluster, options: options, input: in, inFile: map[types.UID]bool{},
		mapper: restmapper.NewDeferredDiscoveryRESTMapper(memory.NewMemCacheClient(cluster.Kube.Discovery())),
	}
	if err := r.scan(ctx); err != nil {
		return Result{}, err
	}
	for _, stage := range []stage{crdStage, namespaceStage, objectStage} {
		if err := r.run(ctx, r.create, func(e entry) bool { return e.stage == stage }); err != nil {
			return r.result, err
		}
		if stage == crdStage {
			r.mapper.Reset()
		}
	}
	err = r.run(ctx, r.finish, func(e entry) bool { return e.needsFinish })
	return r.result, err
}

// stage orders the creates. Each stage ends before the next begins.
type stage uint8

const (
	crdStage stage = iota
	namespaceStage
	objectStage
)

func stageOf(object *unstructured.Unstructured) stage {
	switch object.GetAPIVersion() {
	case manifest.CRDAPIVersion:
		return crdStage
	case "v1":
		return namespaceStage
	default:
		return objectStage
	}
}

// entry is what is kept in memory of a document.
type entry struct {
	stage       stage
	needsFinish bool
}

// outcome is what one step did with one object.
type outcome struct {
	restored, kept bool
	// needsFinish is set if the object still lacks its status or owners.
	needsFinish bool
	orphans     []string
}

type restorer struct {
	cluster *live.Cluster
	options Options
	input   *input
	mapper  meta.ResettableRESTMapper
	// entries has one item for each document, and inFile their UIDs.
	entries []entry
	inFile  map[types.UID]bool
	// ownerUIDs caches the owners that were looked up.
	ownerUIDs sync.Map

	result                Result
	stepsDone, stepsTotal int64
}

// scan checks that the backup is complete, and indexes its documents.
func (r *restorer) scan(ctx context.Context) error {
	seen := map[string]bool{}
	decode := func(_ context.Context, d document) (*unstructured.Unstructured, error) { return d.decode() }
	return parallel.Ordered(ctx, r.input.documents(), decode, func(object *unstructured.Unstructured) error {
		name := describe(object)
		if seen[name] {
			r.options.Workers = 1 // the order in an edited file decides which copy wins
		}
		seen[name], r.inFile[object.GetUID()] = true, true
		r.entries = append(r.entries, entry{stage: stageOf(object)})
		r.stepsTotal += 2
		return nil
	})
}

// run takes one step for each wanted document in parallel, and records the outcomes in
// the file's order. A refused object is recorded too, but a refused CRD ends the restore.
func (r *restorer) run(ctx context.Context, step func(context.Context, *unstructured.Unstructured) (outcome, error), wanted func(entry) bool) error {
	documents := func(yield func(document, error) bool) {
		for d, err := range r.input.documents() {
			if err == nil && d.index >= len(r.entries) {
				err = fmt.Errorf("%s changed while it was read", d.file)
			}
			if (err != nil || wanted(r.entries[d.index])) && !yield(d, err) {
				return
			}
		}
	}
	type stepResult struct {
		outcome
		index   int
		failure error
	}
	work := func(ctx context.Context, d document) (stepResult, error) {
		object, err := d.decode()
		if err != nil {
			return stepResult{}, err
		}
		done, err := step(ctx, object)
		if err != nil {
			err = fmt.Errorf("%s: %w", describe(object), err)
		}
		return stepResult{done, d.index, err}, nil
	}
	return parallel.WithWorkers(ctx, r.options.Workers, documents, work, func(done stepResult) error {
		entry := &r.entries[done.index]
		if done.failure != nil && entry.stage == crdStage {
			return done.failure
		}
		r.record(entry, done.outcome, done.failure)
		return nil
	})
}

func (r *restorer) record(e *entry, done outcome, failure error) {
	if done.restored {
		r.result.Restored++
	}
	if done.kept {
		r.result.Kept++
	}
	if failure != nil {
		r.result.Failures = append(r.result.Failures, failure.Error())
	}
	r.result.Orphans = append(r.result.Orphans, done.orphans...)

	// Each document counts as two steps. One that needs no finish does both at once.
	if r.stepsDone++; !e.needsFinish && !done.needsFinish {
		r.stepsDone++
	}
	e.needsFinish = done.needsFinish
	if r.options.Progress != nil {
		r.options.Progress(r.stepsDone, r.stepsTotal)
	}
}

func describe(object *unstructured.Unstructured) string {
	return object.GroupVersionKind().GroupKind().String() + " " + live.Name(object)
}
