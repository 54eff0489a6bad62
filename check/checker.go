package check

import (
	"context"
	"fmt"
	"runtime"
	"strings"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/release"
	"github.com/crdkit/crdkit/internal/system/parallel"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/verdict/schemastore"
	"github.com/crdkit/crdkit/internal/workspace/kustomize"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// checker is all that must be known before the first object can be judged.
type checker struct {
	options  Options
	tree     *kustomize.Tree
	webhooks []webhook
	server   *dryrun.Server
	schemas  *schemastore.Store
	ignored  []ignoredField
	// previous is nil without Options.Previous.
	previous *history
	// redefined says, for a CRD in the input, where a different one of its name came before.
	redefined map[place]string
	// parameterSecrets are the values of Secrets that policies can read.
	parameterSecrets secrets
	reviews          []Review
}

func newChecker(ctx context.Context, paths []string, options Options) (c *checker, err error) {
	c = &checker{options: options}
	if options.Namespace != "" {
		if faults := validation.ValidateNamespaceName(options.Namespace, false); len(faults) > 0 {
			return nil, fmt.Errorf("namespace %q: %s", options.Namespace, strings.Join(faults, "; "))
		}
	}
	if c.ignored, err = parseIgnoredFields(options.IgnoreFields); err != nil {
		return nil, err
	}
	if c.server, err = dryrun.New(release.Settings{Version: options.KubernetesVersion, FeatureGates: options.FeatureGates, RuntimeConfig: options.RuntimeConfig}); err != nil {
		return nil, err
	}
	if c.schemas, err = schemastore.New(schemastore.Options{Locations: options.SchemaLocations, KubernetesVersion: c.server.Release()}); err != nil {
		return nil, err
	}
	if c.tree, err = c.read(ctx, side{paths: paths, exclude: options.Exclude}); err != nil {
		return nil, err
	}
	c.reviewInput()
	if err := requireObjectsInStream(c.tree.Files); err != nil {
		return nil, err
	}
	if err := c.define(ctx); err != nil {
		return nil, err
	}
	if err := c.findWebhooks(ctx); err != nil {
		return nil, err
	}
	if err := c.server.AddNamespaces(ctx, c.manifestsOf(ctx)); err != nil {
		return nil, err
	}
	if options.Policies {
		if err := c.server.Enforce(ctx, c.manifestsOf(ctx), options.Namespace); err != nil {
			return nil, err
		}
	}
	if options.Previous != "" {
		if c.previous, err = c.readHistory(ctx, paths); err != nil {
			return nil, fmt.Errorf("reading the previous manifests: %w", err)
		}
	}
	return c, nil
}

// requireObjectsInStream refuses an empty pipe even beside other input, which
// would otherwise hide a failed render.
func requireObjectsInStream(files []*manifest.File) error {
	for _, file := range files {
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

func (c *checker) manifestsOf(ctx context.Context) dryrun.Source {
	return func(kind schema.GroupKind) (found []map[string]any, err error) {
		err = manifest.Scan(ctx, c.tree.Files, kind.Kind, func(object *manifest.Object) error {
			if object.GroupVersionKind().GroupKind() == kind && sound(object) {
				found = append(found, object.Content)
				c.parameterSecrets = append(c.parameterSecrets, secretsOf(object, nil)...)
			}
			return nil
		})
		return found, err
	}
}

func (c *checker) run(ctx context.Context, each func(Object) error) (Outcome, error) {
	t := newTally(c, each)
	// Small documents may wait in numbers for a CRD to compile. Large ones go one to a core.
	const large = 64 << 10
	room := semaphore.NewWeighted(large * int64(runtime.GOMAXPROCS(0)))
	judge := func(ctx context.Context, document manifest.Document) (judged, error) {
		size := int64(min(len(document.Text), large))
		if err := room.Acquire(ctx, size); err != nil {
			return judged{}, err
		}
		defer room.Release(size)
		return c.judgeDocument(ctx, document)
	}
	if err := parallel.WarmingUp(ctx, manifest.Documents(c.tree.Files), judge, t.add); err != nil {
		return Outcome{}, err
	}
	return t.outcome()
}

// sound says whether an object could be sent to a server at all.
func sound(object *manifest.Object) bool {
	return object.Content != nil && len(object.Faults) == 0
}

// place tells apart the objects of one input, across readings of it.
type place struct {
	file string
	line int
}

func placeOf(object *manifest.Object) place { return place{object.File.Path, object.Line} }

func (p place) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }
