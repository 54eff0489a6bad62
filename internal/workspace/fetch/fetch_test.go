package fetch

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// site answers each request with the next handler, and repeats the last.
func site(t *testing.T, handlers ...http.HandlerFunc) (*url.URL, *atomic.Int32) {
	requests := new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handlers[min(int(requests.Add(1)), len(handlers))-1](w, r)
	}))
	t.Cleanup(server.Close)
	return &url.URL{Scheme: "http", User: url.UserPassword("secret", "secret"), Host: server.Listener.Addr().String(), Path: "/a", RawQuery: "token=secret"}, requests
}

// answer takes the headers as names and values in turn.
func answer(status int, body string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for header := range slices.Chunk(headers, 2) {
			w.Header().Set(header[0], header[1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

var cutOff = answer(200, "wh", "Content-Length", "5")

// withoutSleep returns a client that records its waits in place of taking them.
func withoutSleep(t *testing.T, options Options) (*Client, *[]time.Duration) {
	client, waits := NewClient(options), new([]time.Duration)
	t.Cleanup(client.CloseIdleConnections)
	backoff := client.retrying.Backoff
	client.retrying.Backoff = func(shortest, longest time.Duration, attempt int, response *http.Response) time.Duration {
		*waits = append(*waits, backoff(shortest, longest, attempt, response))
		return 0
	}
	return client, waits
}

func TestGetRetries(t *testing.T) {
	u, _ := site(t, cutOff, answer(429, "", "Retry-After", "7"), answer(503, "", "Retry-After", "86400"), answer(200, "whole"))
	var last [2]int64
	options := Defaults()
	options.Progress = func(done, total int64) { last = [2]int64{done, total} }
	client, waits := withoutSleep(t, options)
	if body, err := client.Get(t.Context(), u); err != nil || string(body) != "whole" || last != [2]int64{5, 5} {
		t.Errorf("got %q, %v; progress ended at %v", body, err, last)
	}
	if want := []time.Duration{firstWait, 7 * time.Second, options.MaxWait}; !slices.Equal(*waits, want) {
		t.Errorf("it chose the waits %v, want %v", *waits, want)
	}
}

func TestGetFailures(t *testing.T) {
	options := Defaults()
	options.MaxBytes = 1 << 20
	attempts := int32(1 + options.Retries)
	for _, test := range []struct {
		want     string
		requests int32
		handler  http.HandlerFunc
	}{
		{"404 Not Found", 1, http.NotFound},
		{"403 Forbidden", 1, answer(403, "wh", "Content-Length", "5")},
		{"501 Not Implemented", 1, answer(501, "")},
		{"500 Internal Server Error", attempts, answer(500, "")},
		{"429 Too Many Requests", attempts, answer(429, "")},
		{"cut off after 2 bytes", attempts, cutOff},
		{"EOF", attempts, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }},
		{"larger than the limit of 1 MiB", 1, answer(200, "", "Content-Length", "1048577")},
		{"larger than the limit of 1 MiB", 1, answer(200, strings.Repeat(" ", 1<<20+1))},
		{"too many redirects", 1 + maxRedirects, answer(302, "", "Location", "/?secret")},
	} {
		u, requests := site(t, test.handler)
		client, _ := withoutSleep(t, options)
		_, err := client.Get(t.Context(), u)
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "secret") || requests.Load() != test.requests {
			t.Errorf("got %v after %d requests; want %q after %d, and no secret", err, requests.Load(), test.want, test.requests)
		}
	}
}

func TestCancellationGivesItsCause(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	cause := errors.New("too slow")
	u, _ := site(t, func(_ http.ResponseWriter, r *http.Request) {
		cancel(cause)
		<-r.Context().Done()
	})
	if _, err := NewClient(Defaults()).Get(ctx, u); !errors.Is(err, cause) {
		t.Errorf("got %v", err)
	}
}

func TestGzipIsUndoneOnlyOnRequest(t *testing.T) {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	if _, err := io.WriteString(zipper, "plain"); err != nil || zipper.Close() != nil {
		t.Fatal(err)
	}
	u, _ := site(t, answer(200, zipped.String(), "Content-Encoding", "gzip"))
	options := Defaults()
	for on, want := range map[bool]string{false: zipped.String(), true: "plain"} {
		options.Gzip = on
		if body, err := NewClient(options).Get(t.Context(), u); err != nil || string(body) != want {
			t.Errorf("Gzip %v: got %q, %v", on, body, err)
		}
	}
}

func TestTransportRetriesAndKeepsCredentialsWithTheirHost(t *testing.T) {
	other, _ := site(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "blob"+r.Referer()+r.Header.Get("Authorization"))
	})
	u, _ := site(t, answer(401, "log in"), cutOff, answer(502, ""), func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "secret" {
			http.Redirect(w, r, RedactURL(other), http.StatusTemporaryRedirect)
		}
	})
	client, _ := withoutSleep(t, Defaults())
	for _, want := range []string{"log in", "blob"} {
		response, err := (&http.Client{Transport: client}).Get(u.String())
		if err != nil {
			t.Fatal(err)
		}
		if body, err := io.ReadAll(response.Body); errors.Join(err, response.Body.Close()) != nil || string(body) != want {
			t.Errorf("got %q, %v; want %q", body, err, want)
		}
	}
}

// This sends nothing.
func TestRedirectsToPlainHTTP(t *testing.T) {
	for _, test := range []struct {
		from, to string
		want     error
	}{
		{"https://a.example", "http://a.example", errPlainHTTP},
		{"http://127.0.0.1", "http://a.example", errPlainHTTP},
		{"http://127.0.0.1", "http://localhost", nil},
		{"http://a.example", "http://b.example", nil},
	} {
		err := checkRedirect(httptest.NewRequest(http.MethodGet, test.to, nil), []*http.Request{httptest.NewRequest(http.MethodGet, test.from, nil)})
		if !errors.Is(err, test.want) {
			t.Errorf("%+v: got %v", test, err)
		}
	}
}
