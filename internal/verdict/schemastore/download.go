package schemastore

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/crdkit/crdkit/internal/system/memo"
	"github.com/crdkit/crdkit/internal/workspace/fetch"
)

// downloadLimits are lower than vendor's, since a check waits for them. docs/check.md states them.
var downloadLimits = fetch.Options{MaxBytes: maxSchemaBytes, Timeout: 30 * time.Second, Retries: 2, MaxWait: 5 * time.Second, Gzip: true}

// downloader fetches each URL once.
type downloader struct {
	client    *fetch.Client
	cache     diskCache
	downloads memo.Once[string, download]
}

type download struct {
	body []byte
	// saveToCache puts the body in the disk cache. It is called only once the body has
	// compiled, or a proxy's login page would stay cached.
	saveToCache func()
}

func (d *downloader) get(ctx context.Context, u *url.URL) (download, error) {
	return d.downloads.Get(ctx, u.String(), func() (download, error) {
		cached, found := d.cache.read(u)
		if len(cached) > 0 {
			return download{body: cached, saveToCache: func() {}}, nil
		}
		body, err := d.client.Get(ctx, u)
		if err == nil {
			return download{body: body, saveToCache: sync.OnceFunc(func() { d.cache.write(u, body) })}, nil
		}
		// An empty cache entry records a 404. The schema may have been published since,
		// so the entry counts only offline, where it lets the search go on to a cached schema.
		status, answered := errors.AsType[fetch.StatusError](err)
		_, tooLarge := errors.AsType[fetch.TooLargeError](err)
		switch {
		case status == http.StatusNotFound || status == http.StatusGone:
			if !found {
				d.cache.write(u, nil)
			}
			return download{}, errAbsent
		case found && !answered && !tooLarge && ctx.Err() == nil:
			return download{}, errAbsent
		}
		return download{}, err
	})
}
