package schemastore

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

const (
	requestTimeout = 30 * time.Second
	retries        = 2
	shortestWait   = 200 * time.Millisecond
	longestWait    = 5 * time.Second
)

// downloader fetches each URL once.
type downloader struct {
	client    *retryablehttp.Client
	cache     diskCache
	downloads memo[string, download]
}

type download struct {
	body []byte
	// keep puts the body in the disk cache. It waits until the body has proved
	// to be a schema, or a proxy's login page would be kept for good.
	keep func()
}

func newDownloader(cache diskCache) *downloader {
	client := retryablehttp.NewClient()
	client.Logger = nil
	client.HTTPClient.Timeout = requestTimeout
	client.RetryMax = retries
	client.RetryWaitMin, client.RetryWaitMax = shortestWait, longestWait
	// The default obeys any Retry-After, however long.
	client.Backoff = func(shortest, longest time.Duration, attempt int, response *http.Response) time.Duration {
		return min(retryablehttp.DefaultBackoff(shortest, longest, attempt, response), longest)
	}
	// The default's message repeats the URL's query.
	client.ErrorHandler = retryablehttp.PassthroughErrorHandler
	return &downloader{client: client, cache: cache}
}

func (d *downloader) get(ctx context.Context, u *url.URL) (download, error) {
	return d.downloads.get(ctx, u.String(), func() (download, error) {
		cached, found := d.cache.read(u)
		if len(cached) > 0 {
			return download{body: cached, keep: func() {}}, nil
		}
		// An empty entry records a 404. The schema may have been published since,
		// so it counts only offline, where it lets the search reach a cached one.
		wasAbsent := found

		response, err := d.request(ctx, u)
		if err != nil {
			if wasAbsent && ctx.Err() == nil {
				return download{}, errAbsent
			}
			return download{}, err
		}
		defer func() { _ = response.Body.Close() }()

		switch status := response.StatusCode; status {
		case http.StatusOK:
			body, err := readLimited(response.Body)
			return download{body: body, keep: sync.OnceFunc(func() { d.cache.write(u, body) })}, err
		case http.StatusNotFound, http.StatusGone:
			if !wasAbsent {
				d.cache.write(u, nil)
			}
			return download{}, errAbsent
		default:
			return download{}, fmt.Errorf("the server answered %d %s", status, http.StatusText(status))
		}
	})
}

func (d *downloader) request(ctx context.Context, u *url.URL) (*http.Response, error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	var response *http.Response
	if err == nil {
		response, err = d.client.Do(request)
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		// Its text repeats the user name and the query.
		err = withURL.Err
	}
	return response, err
}
