package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/helmpath"
	helmregistry "helm.sh/helm/v4/pkg/registry"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry"
	oras "oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/crdkit/crdkit/internal/workspace/fetch"
)

// registryClient logs in to OCI registries as the user's helm or docker would.
type registryClient struct {
	network *network
	auth    *auth.Client
	plain   answers[string, bool]
	// unreadable holds the hosts whose credentials could not be read.
	unreadable sync.Map
}

func newRegistryClient(n *network) *registryClient {
	r := &registryClient{network: n}
	r.auth = &auth.Client{Client: &http.Client{Transport: n}, Cache: auth.NewCache(), Credential: r.credential}
	r.auth.SetUserAgent("crdkit")
	return r
}

// credential skips a broken file or helper, since most charts are public. Their errors may quote a password.
func (r *registryClient) credential(ctx context.Context, host string) (auth.Credential, error) {
	options := credentials.StoreOptions{DetectDefaultNativeStore: true}
	helm := cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath(helmregistry.CredentialsFileBasename))
	for _, open := range []func() (*credentials.DynamicStore, error){
		func() (*credentials.DynamicStore, error) { return credentials.NewStore(helm, options) },
		func() (*credentials.DynamicStore, error) { return credentials.NewStoreFromDocker(options) },
	} {
		var credential auth.Credential
		store, err := open()
		if err == nil {
			credential, err = credentials.Credential(store)(ctx, host)
		}
		if err != nil {
			r.unreadable.Store(host, true)
		} else if credential != auth.EmptyCredential {
			return credential, nil
		}
	}
	return auth.EmptyCredential, nil
}

// open returns the repository at a URL. Its Reference has the URL's tag or digest, if any.
func (r *registryClient) open(ctx context.Context, address, name string) (*oras.Repository, error) {
	u, err := parseURL(address, "oci")
	if err != nil {
		return nil, err
	}
	full := strings.TrimSuffix(strings.TrimRight(u.Host+u.Path, "/")+"/"+name, "/")
	reference, err := registry.ParseReference(strings.ReplaceAll(full, "+", "_"))
	if err != nil {
		return nil, notFound("%q is not a valid name in a registry", full)
	}
	repository := &oras.Repository{Reference: reference, Client: r.auth}
	if fetch.IsLoopback(u) {
		repository.PlainHTTP, err = r.plain.get(ctx, u.Host, func() (bool, error) { return r.lacksTLS(ctx, u.Host) })
	}
	return repository, err
}

func (r *registryClient) lacksTLS(ctx context.Context, host string) (bool, error) {
	_, err := r.network.get(ctx, &url.URL{Scheme: "https", Host: host, Path: "/v2/"}, clientKey{})
	if _, answered := errors.AsType[fetch.StatusError](err); answered || errors.Is(err, http.ErrSchemeMismatch) {
		return !answered, nil
	}
	return false, err
}

// explain keeps only the status of a registry's answer, whose text could repeat a token.
func (r *registryClient) explain(repository *oras.Repository, err error) error {
	if response, ok := errors.AsType[*errcode.ErrorResponse](err); ok {
		if err = fetch.StatusError(response.StatusCode); isAbsent(err) && !strings.HasSuffix(response.URL.Path, "/tags/list") {
			return fmt.Errorf("logging in: %s", err.Error()) // it says nothing of the repository
		}
	} else if errors.Is(err, auth.ErrBasicCredentialNotFound) {
		err = fetch.StatusError(http.StatusUnauthorized)
	} else if errors.Is(err, errdef.ErrNotFound) {
		return fetch.StatusError(http.StatusNotFound)
	}
	if !isDenied(err) {
		return err
	}
	if _, failed := r.unreadable.Load(repository.Reference.Host()); failed {
		return fmt.Errorf("%w, and helm's or docker's credentials could not be read", err)
	}
	return fmt.Errorf("%w; check the name, or use helm registry login or docker login", err)
}
