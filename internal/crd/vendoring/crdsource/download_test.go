package crdsource

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/crdkit/crdkit/internal/cli/config"
)

func cutOff(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Length", "5")
	_, _ = io.WriteString(w, "wh")
}

func TestDownloadOutlastsRateLimitAndCutOff(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1) {
		case 1:
			cutOff(w, r)
		case 2:
			w.Header().Set("Retry-After", "2")
			w.WriteHeader(http.StatusTooManyRequests)
		case 3:
			http.Redirect(w, r, "/moved", http.StatusFound)
		default:
			_, _ = io.WriteString(w, "whole"+r.Referer())
		}
	})
	var last [2]int64
	start := time.Now()
	wantFiles(t, config.Source{From: address + "/{version}.yaml", Version: "v1"},
		Options{Progress: func(done, total int64) { last = [2]int64{done, total} }}, "v1.yaml=whole")
	if waited := time.Since(start); waited < 2*time.Second || last != [2]int64{5, 5} {
		t.Errorf("waited %v; progress ended at %v", waited, last)
	}
}

func TestDownloadFailures(t *testing.T) {
	t.Parallel()
	for want, c := range map[string]struct {
		requests int32
		handler  http.HandlerFunc
	}{
		"404 Not Found":         {1, http.NotFound},
		"429 Too Many Requests": {1 + retries, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) }},
		"cut off after 2 bytes": {1 + retries, cutOff},
		"larger than the limit": {1, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(maxBytes+1))
		}},
		"too many redirects": {1 + maxRedirects, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/?secret", http.StatusFound) }},
		"is a web page":      {1, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<!DOCTYPE html>") }},
	} {
		t.Run(want, func(t *testing.T) {
			t.Parallel()
			var requests atomic.Int32
			address := serve(t, func(w http.ResponseWriter, r *http.Request) {
				requests.Add(1)
				c.handler(w, r)
			})
			wantFailure(t, config.Source{From: strings.Replace(address, "://", "://secret:secret@", 1) + "/a.yaml?token=secret"}, Options{}, want)
			if requests.Load() != c.requests {
				t.Errorf("got %d requests, want %d", requests.Load(), c.requests)
			}
		})
	}
}

func TestRedirectToPlainHTTPIsRefused(t *testing.T) {
	err := newClient().HTTPClient.CheckRedirect(httptest.NewRequest(http.MethodGet, "http://example.com/a.yaml", nil), nil)
	if !errors.Is(err, errPlainHTTP) {
		t.Errorf("got %v", err)
	}
}

func TestBudgetCountsAcrossFiles(t *testing.T) {
	memory := memoryBudget{used: maxBytes - 3}
	_, first := memory.read(strings.NewReader("abc"))
	if _, second := memory.read(strings.NewReader("d")); first != nil || !errors.Is(second, errTooLarge) {
		t.Errorf("got %v, then %v", first, second)
	}
}
