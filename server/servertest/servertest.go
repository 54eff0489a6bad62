// Package servertest gives a Go test a real Kubernetes API server of its own.
package servertest

import (
	"testing"

	"k8s.io/client-go/rest"

	"github.com/crdkit/crdkit/server"
)

// Start runs a throwaway server until the test ends, and returns an
// administrator's access to it. The CRDs in the given files and folders are
// served by then. Tests that call it can run in parallel.
func Start(t testing.TB, crds ...string) *rest.Config {
	t.Helper()
	return StartWith(t, server.Options{CRDs: crds}).Config()
}

// StartWith is Start for a test that needs other options, or the server itself.
func StartWith(t testing.TB, options server.Options) *server.Server {
	t.Helper()
	s, err := server.Start(t.Context(), options)
	if err != nil {
		t.Fatalf("starting the API server: %v", err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Errorf("closing the API server: %v", err)
		}
	})
	return s
}
