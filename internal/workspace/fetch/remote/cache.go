package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/crdkit/crdkit/internal/system/parallel"
	"github.com/crdkit/crdkit/internal/workspace/fetch"
)

// docs/limits.md states these.
const (
	maxConnections = 8
	// sourceTimeout bounds one download, retries included.
	sourceTimeout = 10 * time.Minute
	// answersLast is how long Refresh keeps what repositories have said.
	answersLast = 5 * time.Minute
)

// Options tune a Cache.
type Options struct {
	// Folder holds the copies. The default is crdkit/sources in the user's cache folder.
	Folder string
	// Progress, if set, is told how far the downloads are. The total grows as more are asked for.
	Progress func(done, total int64)
}

// Cache is the Fetcher that downloads. It gives the same answer each time that it is asked for a Source.
type Cache struct {
	store    store
	network  *network
	registry *registryClient
	helm     answers[struct{}, []helmRepository]
	copies   answers[Source, Copy]
	// blobs is by the path in the store, since several sources may come to the same thing.
	blobs   answers[string, struct{}]
	indexes answers[string, *index]
	tags    answers[string, []string]
	refs    answers[refsKey, map[string]string]
	commits answers[refsKey, string]
}

// New makes the folder, and sends nothing yet. The caller calls CloseIdleConnections.
func New(options Options) (*Cache, error) {
	if options.Folder == "" {
		base, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("finding the cache folder: %w", err)
		}
		options.Folder = filepath.Join(base, "crdkit", "sources")
	}
	store, err := openStore(options.Folder)
	if err != nil {
		return nil, fmt.Errorf("making the cache folder: %w", err)
	}
	network := newNetwork(options.Progress)
	return &Cache{store: store, network: network, registry: newRegistryClient(network)}, nil
}

// Folder implements Fetcher.
func (c *Cache) Folder() string { return c.store.folder }

// CloseIdleConnections closes the connections that were kept for reuse. The Cache still works.
func (c *Cache) CloseIdleConnections() { c.network.closeIdleConnections() }

// Refresh forgets old answers, so that a process that lives long sees branches move and versions appear.
func (c *Cache) Refresh() {
	before := time.Now().Add(-answersLast)
	for _, forget := range []func(time.Time){c.helm.Forget, c.copies.Forget, c.blobs.Forget, c.indexes.Forget, c.tags.Forget, c.refs.Forget, c.commits.Forget} {
		forget(before)
	}
}

// found is a Source in the store.
type found struct {
	// Path is within the store.
	Path, Name string
	// pinned is set if the Source will always mean this, so that its repository need not be asked again.
	pinned bool
}

// Fetch implements Fetcher.
func (c *Cache) Fetch(ctx context.Context, source Source) (Copy, error) {
	if copied, ok := c.copies.Known(source); ok {
		return copied, nil
	}
	f, isPinned := c.store.readPin(source)
	if !isPinned {
		defer parallel.Yield(ctx)()
	}
	return c.copies.get(ctx, source, func() (_ Copy, err error) {
		if !isPinned {
			if f, err = c.download(ctx, source); err == nil && f.pinned {
				err = c.store.writePin(source, f)
			}
		}
		if errors.Is(err, ErrNotFound) || errors.Is(err, ErrRefused) {
			return Copy{}, fetch.Redact(err)
		} else if err != nil {
			return Copy{}, fetch.Redact(fmt.Errorf("fetching the %s %s: %w", source.Kind, source, err))
		}
		return Copy{Path: c.store.path(f.Path), Name: f.Name}, nil
	})
}

func (c *Cache) download(ctx context.Context, source Source) (found, error) {
	switch source.Kind {
	case Git:
		return c.fromGit(ctx, source)
	case File:
		return c.file(ctx, source)
	case OCI:
		return c.fromRegistry(ctx, source)
	case Chart:
		return c.chart(ctx, source)
	}
	return found{}, errors.New("no such kind of source")
}

// ensure calls add unless the store has a path, and only once for all who ask.
func (c *Cache) ensure(ctx context.Context, path string, add func() error) error {
	_, err := c.blobs.get(ctx, path, func() (none struct{}, _ error) {
		if c.store.has(path) {
			return none, nil
		}
		return none, add()
	})
	return err
}
