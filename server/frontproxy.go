package server

import (
	"context"
	"encoding/json"
	"fmt"

	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"

	"github.com/crdkit/crdkit/internal/controlplane/pki"
)

const (
	frontProxyName = "front-proxy.json"
	frontProxyUser = "front-proxy-client"
)

// configureFrontProxy gives the server the certificate by which aggregated API servers trust
// it to name the user. Upstream tells them of it in the ConfigMap extension-apiserver-authentication.
// It has an authority of its own, or a CertificateSigningRequest could yield one.
func configureFrontProxy(ctx context.Context, o *options.ServerRunOptions, store storage, file func(name string, content []byte) (path string)) error {
	authority, err := pki.NewAuthority("front-proxy", pki.Decade)
	if err != nil {
		return err
	}
	fresh, err := json.Marshal(authority)
	if err != nil {
		return err
	}
	kept, err := store.readOrCreate(ctx, frontProxyName, fresh)
	if err != nil {
		return err
	}
	var client pki.Pair
	if err = json.Unmarshal(kept, &authority); err == nil {
		client, err = authority.Client(frontProxyUser, nil, pki.Decade)
	}
	if err != nil {
		return fmt.Errorf("the server's %s is damaged; delete it to get a new one: %w", frontProxyName, err)
	}
	o.ProxyClientCertFile, o.ProxyClientKeyFile = file("front-proxy.crt", client.Cert), file("front-proxy.key", client.Key)
	headers := o.Authentication.RequestHeader
	headers.ClientCAFile, headers.AllowedNames = file("front-proxy-ca.crt", authority.Cert), []string{frontProxyUser}
	headers.UsernameHeaders, headers.UIDHeaders = []string{"X-Remote-User"}, []string{"X-Remote-Uid"}
	headers.GroupHeaders, headers.ExtraHeaderPrefixes = []string{"X-Remote-Group"}, []string{"X-Remote-Extra-"}
	return nil
}
