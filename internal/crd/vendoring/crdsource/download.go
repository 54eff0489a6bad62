package crdsource

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

func readURL(ctx context.Context, address string, patterns []string, progress func(done, total int64)) ([]File, error) {
	u, err := parseURL(address)
	if err != nil {
		return nil, err
	}
	content, err := download(ctx, u, progress)
	if err != nil {
		return nil, fmt.Errorf("downloading %s: %w", u, err)
	}
	if strings.HasPrefix(http.DetectContentType(content), "text/html") {
		return nil, fmt.Errorf("%s is a web page: use the URL of the raw file, or of a git repository", u)
	}
	files, err := filesOf(ctx, File{Name: path.Base("/" + u.Path), Content: content}, patterns)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", u, err)
	}
	return files, nil
}

func download(ctx context.Context, u *url.URL, progress func(done, total int64)) (content []byte, err error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, err
	}
	// A body that is read in the handler is retried like a failed request.
	request.SetResponseHandler(func(response *http.Response) (err error) {
		if response.StatusCode == http.StatusOK {
			content, err = readBody(response, progress)
		}
		return err
	})
	client := newClient()
	defer client.HTTPClient.CloseIdleConnections()
	response, err := client.Do(request)
	if response != nil {
		_ = response.Body.Close()
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil:
		return nil, err
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return content, nil
}

func newClient() *retryablehttp.Client {
	client := retryablehttp.NewClient()
	client.Logger = nil
	client.HTTPClient.Timeout = attemptTimeout
	client.HTTPClient.CheckRedirect = checkRedirect
	if transport, ok := client.HTTPClient.Transport.(*http.Transport); ok {
		transport.ResponseHeaderTimeout = answerTimeout
		// Some servers label a .tar.gz as gzip-encoded, and Go would unzip it.
		transport.DisableCompression = true
	}
	client.RetryMax = retries
	client.RetryWaitMin, client.RetryWaitMax = shortestWait, longestWait
	// The default obeys any Retry-After, however long.
	client.Backoff = func(shortest, longest time.Duration, attempt int, response *http.Response) time.Duration {
		return min(retryablehttp.DefaultBackoff(shortest, longest, attempt, response), longest)
	}
	client.CheckRetry = func(ctx context.Context, response *http.Response, err error) (bool, error) {
		if errors.Is(err, errTooLarge) || errors.Is(err, errPlainHTTP) || errors.Is(err, errTooManyRedirects) {
			return false, err
		}
		return retryablehttp.DefaultRetryPolicy(ctx, response, err)
	}
	client.ErrorHandler = retryablehttp.PassthroughErrorHandler
	return client
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > maxRedirects {
		return errTooManyRedirects
	}
	// It would show the next host a token in the query.
	next.Header.Del("Referer")
	if err := refusePlainHTTP(next.URL); err != nil {
		return fmt.Errorf("redirected to %s: %w", next.URL.Host, err)
	}
	return nil
}

func readBody(response *http.Response, progress func(done, total int64)) ([]byte, error) {
	if response.ContentLength > maxBytes {
		return nil, errTooLarge
	}
	var body io.Reader = response.Body
	if progress != nil {
		progress(0, response.ContentLength)
		body = io.TeeReader(body, &meter{total: response.ContentLength, report: progress})
	}
	content, err := new(budget).read(body)
	if err != nil && !errors.Is(err, errTooLarge) {
		return nil, fmt.Errorf("cut off after %d bytes: %w", len(content), err)
	}
	return content, err
}

// meter reports how much has been written to it.
type meter struct {
	done, total int64
	report      func(done, total int64)
}

func (m *meter) Write(chunk []byte) (int, error) {
	m.done += int64(len(chunk))
	m.report(m.done, m.total)
	return len(chunk), nil
}
