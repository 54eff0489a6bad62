package remote

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"

	"github.com/crdkit/crdkit/internal/workspace/fetch"
)

var errTooSlow = fmt.Errorf("gave up after %v", sourceTimeout)

// network bounds the connections of one Cache, and adds up their progress.
type network struct {
	slots    chan struct{}
	progress func(done, total int64)

	mutex       sync.Mutex
	done, total int64
	clients     map[clientKey]*fetch.Client
}

type clientKey struct {
	gzip bool
	tls  fetch.HostTLS
}

func newNetwork(progress func(done, total int64)) *network {
	return &network{slots: make(chan struct{}, maxConnections), progress: progress, clients: map[clientKey]*fetch.Client{}}
}

// use runs one download when there is room. All count the same in the progress, since few sizes are known beforehand.
func (n *network) use(ctx context.Context, download func(_ context.Context, progress func(done, total int64)) error) error {
	const whole = 1000
	var counted int64
	progress := func(done, total int64) {
		if total > 0 {
			share := whole * min(done, total) / total
			n.count(share-counted, 0)
			counted = share
		}
	}
	n.count(0, whole)
	defer progress(1, 1)
	select {
	case n.slots <- struct{}{}:
		defer func() { <-n.slots }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, sourceTimeout, errTooSlow)
	defer cancel()
	return download(ctx, progress)
}

func (n *network) count(done, total int64) {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.done, n.total = n.done+done, n.total+total; n.progress != nil {
		n.progress(n.done, n.total)
	}
}

func (n *network) client(key clientKey) *fetch.Client {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	if n.clients[key] == nil {
		options := fetch.Defaults()
		options.Gzip, options.TLS = key.gzip, key.tls
		n.clients[key] = fetch.NewClient(options)
	}
	return n.clients[key]
}

func (n *network) closeIdleConnections() {
	n.mutex.Lock()
	defer n.mutex.Unlock()
	for _, client := range n.clients {
		client.CloseIdleConnections()
	}
}

// get downloads from a URL that parseHTTP has passed.
func (n *network) get(ctx context.Context, u *url.URL, key clientKey) (body []byte, err error) {
	err = n.use(ctx, func(ctx context.Context, progress func(done, total int64)) error {
		body, err = n.client(key).WithProgress(progress).Get(ctx, u)
		return err
	})
	return body, err
}

// RoundTrip serves the client of registries, which is told by them where to go next.
func (n *network) RoundTrip(request *http.Request) (response *http.Response, err error) {
	if err := fetch.RefusePlainHTTP(request.URL); err != nil {
		return nil, err
	}
	err = n.use(request.Context(), func(ctx context.Context, progress func(done, total int64)) error {
		response, err = n.client(clientKey{}).WithProgress(progress).RoundTrip(request.WithContext(ctx)) //nolint:bodyclose // the caller does
		return err
	})
	if err == nil && response.Request.URL.Host != request.URL.Host {
		response.Header.Del("WWW-Authenticate") // another host must not say where the registry's password goes
	}
	return response, err
}

func isAbsent(err error) bool {
	return errors.Is(err, fetch.StatusError(http.StatusNotFound)) || errors.Is(err, fetch.StatusError(http.StatusGone))
}

func isDenied(err error) bool {
	return errors.Is(err, fetch.StatusError(http.StatusUnauthorized)) || errors.Is(err, fetch.StatusError(http.StatusForbidden))
}
