// Package fetch downloads over HTTP, with retries and limits, and keeps the
// credentials in URLs out of messages. Package git, beneath it, runs git.
package fetch

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// Options are the limits of a Client.
type Options struct {
	// MaxBytes limits one response's body.
	MaxBytes int64
	// Timeout limits one attempt, including its body.
	Timeout time.Duration
	// Retries follow a failed connection, a cut-off body, a 429, or a 5xx other than 501.
	Retries int
	// MaxWait limits the wait before a retry, also if Retry-After asks for more.
	MaxWait time.Duration
	// Gzip lets the server compress bodies. Leave it off for archives: some servers
	// label a .tar.gz as gzip-encoded, and Go would then unzip it.
	Gzip bool
	// TLS, if set, replaces the default settings for one host.
	TLS HostTLS
	// Progress, if set, is told how much of a body has arrived. total is -1 if
	// unknown, and done starts again from 0 on a retry.
	Progress func(done, total int64)
}

// Defaults are the limits for vendored sources, which docs/limits.md states.
func Defaults() Options {
	return Options{MaxBytes: 256 << 20, Timeout: 3 * time.Minute, Retries: 3, MaxWait: time.Minute}
}

const (
	headerTimeout = 30 * time.Second
	// firstWait doubles with each retry.
	firstWait = 200 * time.Millisecond
)

// Client downloads into memory. It is safe for concurrent use if its Progress is.
type Client struct {
	options  Options
	retrying *retryablehttp.Client
}

// NewClient sends nothing yet.
func NewClient(options Options) *Client {
	client := retryablehttp.NewClient()
	client.Logger = nil
	client.HTTPClient.Timeout, client.HTTPClient.CheckRedirect = options.Timeout, checkRedirect
	if transport, ok := client.HTTPClient.Transport.(*http.Transport); ok {
		transport.ResponseHeaderTimeout, transport.DisableCompression = headerTimeout, !options.Gzip
		if options.TLS.Config != nil {
			client.HTTPClient.Transport = withHostTLS(transport, options.TLS)
		}
	}
	client.RetryMax, client.RetryWaitMin, client.RetryWaitMax = options.Retries, firstWait, options.MaxWait
	// The default obeys any Retry-After, however long.
	client.Backoff = func(shortest, longest time.Duration, attempt int, response *http.Response) time.Duration {
		return min(retryablehttp.DefaultBackoff(shortest, longest, attempt, response), longest)
	}
	client.CheckRetry = func(ctx context.Context, response *http.Response, err error) (bool, error) {
		if errors.Is(err, TooLargeError(options.MaxBytes)) || errors.Is(err, errPlainHTTP) || errors.Is(err, errTooManyRedirects) ||
			errors.Is(err, http.ErrSchemeMismatch) {
			return false, err
		}
		return retryablehttp.DefaultRetryPolicy(ctx, response, err)
	}
	// The default drops the last response, and its message repeats the URL's query.
	client.ErrorHandler = retryablehttp.PassthroughErrorHandler
	return &Client{options, client}
}

// WithProgress returns a Client that shares this one's connections, and has its own Options.Progress.
func (c *Client) WithProgress(progress func(done, total int64)) *Client {
	other := *c
	other.options.Progress = progress
	return &other
}

// StatusError is an HTTP status other than 200.
type StatusError int

func (e StatusError) Error() string {
	return fmt.Sprintf("the server answered %d %s", int(e), http.StatusText(int(e)))
}

// Get returns the body at a URL. Its errors do not show the URL's credentials.
func (c *Client) Get(ctx context.Context, u *url.URL) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, Redact(err)
	}
	response, body, err := c.do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, StatusError(response.StatusCode)
	}
	return body, nil
}

// RoundTrip makes the Client a Transport for libraries that take an *http.Client.
// It follows redirects itself. An http.Client adds the URL to each error, so pass
// the library's errors through Redact.
func (c *Client) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Body != nil {
		defer func() { _ = request.Body.Close() }()
	}
	response, body, err := c.do(request.Clone(request.Context()))
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// CloseIdleConnections closes the connections that were kept for reuse.
func (c *Client) CloseIdleConnections() { c.retrying.HTTPClient.CloseIdleConnections() }

// maxErrorBytes is how much is kept of the body of a 4xx or 5xx, in which a registry explains it.
const maxErrorBytes = 64 << 10

// do returns the last response, already closed, and its body.
func (c *Client) do(plain *http.Request) (_ *http.Response, body []byte, err error) {
	request, err := retryablehttp.FromRequest(plain)
	if err != nil {
		return nil, nil, err
	}
	// An error in the handler is retried like a failed request.
	request.SetResponseHandler(func(response *http.Response) (err error) {
		if body = nil; response.StatusCode < http.StatusBadRequest && plain.Method != http.MethodHead {
			body, err = c.readBody(response)
		}
		return err
	})
	response, err := c.retrying.Do(request)
	if response != nil {
		if response.StatusCode >= http.StatusBadRequest {
			body, _ = io.ReadAll(io.LimitReader(response.Body, maxErrorBytes)) // the status matters more
		}
		_ = response.Body.Close()
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err // callers name the URL themselves
	}
	if err != nil && plain.Context().Err() != nil {
		err = context.Cause(plain.Context())
	}
	return response, body, Redact(err)
}
