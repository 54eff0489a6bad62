// Package servertest gives a Go test a real Kubernetes API server of its own.
package servertest

import (
	"testing"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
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
	if options.Warnings == nil {
		options.Warnings = t.Output()
	}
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

// AsServiceAccount returns access with only the rights of a ServiceAccount, which
// must exist. Run an operator with it to test the RBAC that you ship. Its token
// lasts an hour.
func AsServiceAccount(t testing.TB, admin *rest.Config, namespace, name string) *rest.Config {
	t.Helper()
	client, err := corev1client.NewForConfig(admin)
	if err != nil {
		t.Fatalf("making a client: %v", err)
	}
	token, err := client.ServiceAccounts(namespace).CreateToken(t.Context(), name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		t.Fatalf("getting a token for the ServiceAccount %s/%s: %v", namespace, name, err)
	}
	config := rest.AnonymousClientConfig(admin)
	config.BearerToken = token.Status.Token
	return config
}
