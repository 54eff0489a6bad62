package crdsource

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/crdkit/crdkit/internal/cli/config"
)

// Package fetch tests the retries, the limits and the redirects.
func TestDownload(t *testing.T) {
	t.Parallel()
	address := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/v1.yaml":
			_, _ = io.WriteString(w, "whole")
		case "/page.yaml":
			_, _ = io.WriteString(w, "<!DOCTYPE html>")
		case "/large.yaml":
			w.Header().Set("Content-Length", strconv.Itoa(maxBytes+1))
		default:
			http.NotFound(w, r)
		}
	})
	address = strings.Replace(address, "://", "://secret:secret@", 1)
	var last [2]int64
	wantFiles(t, config.Source{From: address + "/{version}.yaml", Version: "v1"},
		Options{Progress: func(done, total int64) { last = [2]int64{done, total} }}, "v1.yaml=whole")
	if last != [2]int64{5, 5} {
		t.Errorf("progress ended at %v", last)
	}
	for name, want := range map[string]string{"absent": "404 Not Found", "page": "is a web page", "large": "larger than the limit of 256 MiB"} {
		wantFailure(t, config.Source{From: address + "/" + name + ".yaml?token=secret"}, Options{}, want)
	}
}

func TestBudgetCountsAcrossFiles(t *testing.T) {
	memory := memoryBudget{used: maxBytes - 3}
	_, first := memory.read(strings.NewReader("abc"))
	if _, second := memory.read(strings.NewReader("d")); first != nil || !errors.Is(second, errTooLarge) {
		t.Errorf("got %v, then %v", first, second)
	}
}
