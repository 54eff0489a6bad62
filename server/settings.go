package server

import (
	"context"
	"errors"
	"maps"
	"net"
	"os"
	"path/filepath"

	"k8s.io/kubernetes/pkg/controlplane/reconcilers"

	"github.com/crdkit/crdkit/internal/controlplane/apiserver"
	"github.com/crdkit/crdkit/internal/controlplane/pki"
)

const tokenIssuer = "https://kubernetes.default.svc"

// newSettings fills in kube-apiserver's flags. The files that they name are written to scratch.
func newSettings(ctx context.Context, listener net.Listener, store storage, k keys, options Options, scratch string) (apiserver.Config, error) {
	serving, err := k.Authority.Serving(append(certificateHosts(listener), options.Hosts...), pki.Decade)
	file := func(name string, content []byte) string {
		path := filepath.Join(scratch, name)
		err = errors.Join(err, os.WriteFile(path, content, 0o600))
		return path
	}
	address := reachableAt(listener)

	o := apiserver.NewOptions()
	o.SecureServing.Listener, o.SecureServing.BindPort = listener, address.Port
	o.SecureServing.ServerCert.CertKey.CertFile = file("serving.crt", serving.Cert)
	o.SecureServing.ServerCert.CertKey.KeyFile = file("serving.key", serving.Key)
	o.Authentication.ClientCert.ClientCA = file("ca.crt", k.Authority.Cert)
	o.ServiceAccountSigningKeyFile = file("tokens.key", k.Tokens)
	o.Authentication.ServiceAccounts.KeyFiles = []string{o.ServiceAccountSigningKeyFile}
	o.Authentication.ServiceAccounts.Issuers = []string{tokenIssuer}
	o.Authorization.Modes = []string{"RBAC"}
	o.AllowPrivileged = true
	maps.Copy(o.APIEnablement.RuntimeConfig, options.RuntimeConfig)
	o.ServiceClusterIPRanges = "10.96.0.0/12,fd00::/108"
	// There is no cluster network for the kubernetes Service to lead into.
	o.GenericServerRunOptions.AdvertiseAddress, o.GenericServerRunOptions.ExternalHost = net.IPv4(127, 0, 0, 1), address.IP.String()
	o.EndpointReconcilerType = string(reconcilers.NoneEndpointReconcilerType)
	o.Etcd.StorageConfig.Transport = store.transport
	if options.Nodes > 0 {
		if err := configureFrontProxy(ctx, o, store, file); err != nil {
			return apiserver.Config{}, err
		}
	}

	if store.member == nil {
		o.MasterCount = 2 // any number above one turns upstream's waits for replicas on
		return apiserver.Config{Options: o}, err
	}
	o.Features.EnablePriorityAndFairness = false // a plain limit on requests in flight costs far less
	return apiserver.Config{Options: o, Etcd: store.member.Client}, err
}
