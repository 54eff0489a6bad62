package check

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/crdkit/crdkit/internal/release"
	"github.com/crdkit/crdkit/internal/report/waiver"
	"github.com/crdkit/crdkit/internal/system/memo"
	"github.com/crdkit/crdkit/internal/system/parallel"
	"github.com/crdkit/crdkit/internal/verdict/discovery"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/verdict/reference"
	"github.com/crdkit/crdkit/internal/verdict/schemastore"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// run is one check.
type run struct {
	options Options
	files   files.Source
	// cache is nil unless a Checker will check again.
	cache *cache

	reading   workspace.Options
	workspace *workspace.Workspace
	server    *dryrun.Server
	schemas   *schemastore.Store
	waivers   *waiver.Set
	ignored   []ignoredField
	clusters  clusters
	// crdAnswers holds the server's answers on CRDs, of which many apps may have the same.
	crdAnswers memo.Once[memo.Key, cachedAnswer]
	// references is nil if none are checked.
	references *reference.Index
	// previous is nil without Options.Previous.
	previous *history
	// judged is the workspace or, with Options.Changed, the part of it that the change affects.
	judged *workspace.Workspace
	// unchanged counts the apps and files with objects that are left out of judged.
	unchanged int
	// runReviews are about the input as a whole.
	runReviews []Review
}

func (r *run) report(ctx context.Context, paths []string) (_ *Report, err error) {
	result := new(Report)
	result.Outcome, err = r.stream(ctx, paths, func(object Object) error {
		result.Objects = append(result.Objects, object)
		return nil
	})
	if err != nil && !errors.Is(err, ErrOnlyDeletions) {
		return nil, err
	}
	return result, err
}

func (r *run) stream(ctx context.Context, paths []string, each func(Object) error) (Outcome, error) {
	if err := r.prepare(ctx, paths); err != nil {
		return Outcome{}, err
	}
	t := newTally(r, each)
	// Small documents may wait in numbers for a CRD to compile. Large ones go one to a core.
	const large = 64 << 10
	room := semaphore.NewWeighted(large * int64(runtime.GOMAXPROCS(0)))
	judge := func(ctx context.Context, document manifest.Document) (judged, error) {
		size := int64(min(len(document.Text), large))
		if err := room.Acquire(ctx, size); err != nil {
			return judged{}, err
		}
		defer room.Release(size)
		verdicts, err := r.judgeDocument(ctx, document)
		return judged{document, verdicts}, err
	}
	if err := parallel.WarmingUp(ctx, manifest.Documents(r.judged.Files), judge, t.add); err != nil {
		return Outcome{}, err
	}
	if err := t.addDeletions(); err != nil {
		return Outcome{}, err
	}
	return t.outcome()
}

// prepare learns all that must be known before the first object can be judged.
func (r *run) prepare(ctx context.Context, paths []string) (err error) {
	options := r.options
	if options.Namespace != "" {
		if problems := validation.ValidateNamespaceName(options.Namespace, false); len(problems) > 0 {
			return fmt.Errorf("namespace %q: %s", options.Namespace, strings.Join(problems, "; "))
		}
	}
	if options.Changed && options.Previous == "" {
		return errors.New("--changed needs --previous, such as --previous git:main, to tell what has changed")
	}
	if r.ignored, err = parseIgnoredFields(options.IgnoreFields); err != nil {
		return err
	}
	working, _ := files.OrDisk(r.files).WorkingFolder() // without one, listing the files fails
	if r.waivers, err = waiver.NewSet(options.Waivers, working); err != nil {
		return err
	}
	if err = r.startServer(); err != nil {
		return err
	}
	if r.schemas, err = schemastore.New(schemastore.Options{Locations: options.SchemaLocations, KubernetesVersion: r.server.Release()}); err != nil {
		return err
	}
	r.reading = r.workspaceOptions()
	if options.Fetch {
		fetcher, err := r.openFetcher()
		if err != nil {
			return err
		}
		defer fetcher.CloseIdleConnections()
		r.reading.Fetcher = fetcher
	}
	given, err := discovery.Prepare(ctx, &r.reading, r.server, options.CRDs, r.cache != nil)
	if err != nil {
		return err
	}
	if options.Previous == "" {
		err = r.open(ctx, paths, given)
	} else {
		err = r.openWithPrevious(ctx, paths, given)
	}
	if err == nil {
		r.runReviews = append(r.judged.Reviews(), r.runReviews...)
	}
	return err
}

// open reads the input, and learns what its objects are judged by.
func (r *run) open(ctx context.Context, paths []string, given workspace.Skimmed) (err error) {
	references := r.referenceOptions()
	if references != nil {
		r.reading.Gather = references.Names.Gather
	}
	if r.workspace, err = workspace.Open(ctx, paths, r.reading); err != nil {
		return err
	}
	r.judged, r.unchanged, r.runReviews = r.workspace, 0, slices.Clip(given.Reviews)
	if err := requireObjectsInStream(r.workspace.Files); err != nil {
		return err
	}
	if err := r.findClusters(ctx, given.CRDs); err != nil || references == nil {
		return err
	}
	r.references, err = reference.New(ctx, r.workspace, *references)
	return err
}

func (r *run) startServer() (err error) {
	if r.cache != nil && r.cache.server != nil {
		r.server = r.cache.server
		return nil
	}
	r.server, err = dryrun.New(release.Settings{Version: r.options.KubernetesVersion, FeatureGates: r.options.FeatureGates, RuntimeConfig: r.options.RuntimeConfig})
	if r.cache != nil {
		r.cache.server = r.server
	}
	return err
}

func (r *run) workspaceOptions() workspace.Options {
	o := r.options
	options := workspace.Options{
		Files: r.files, Stdin: o.Stdin, Exclude: o.Exclude, Index: indexedKinds,
		Settings: app.Settings{Variables: o.Variables, LenientVariables: o.LenientVariables, Repositories: o.Repositories, Namespace: o.Namespace, ValuesFiles: o.Values},
	}
	if o.Policies {
		options.Index = slices.Concat(options.Index, dryrun.EnforcedKinds)
	}
	if o.NoBuild {
		options.Depth = workspace.NoApps
	}
	if r.cache != nil {
		options.Cache = &r.cache.results
	} else if o.Previous != "" {
		options.Cache = new(app.Cache)
	}
	return options
}

// requireObjectsInStream refuses an empty pipe even beside other input, which
// would otherwise hide a failed render.
func requireObjectsInStream(input []*manifest.File) error {
	for _, file := range input {
		if file.Path != "-" {
			continue
		}
		for document, err := range manifest.Documents([]*manifest.File{file}) {
			if err != nil || len(document.Objects()) > 0 {
				return err
			}
		}
		return fmt.Errorf("%w on standard input: did the command before the pipe fail?", ErrNoObjects)
	}
	return nil
}
