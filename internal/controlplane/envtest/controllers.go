package envtest

import (
	"cmp"
	"fmt"
	"os"
	"strconv"

	"k8s.io/kubernetes/pkg/controlplane/reconcilers"

	"github.com/crdkit/crdkit/internal/controlplane/controllers"
	"github.com/crdkit/crdkit/internal/controlplane/nodes"
)

// nodeCount reads CRDKIT_NODES.
func nodeCount() (int, error) {
	value := cmp.Or(os.Getenv("CRDKIT_NODES"), "0")
	count, err := strconv.Atoi(value)
	if err != nil || count < 0 || count > nodes.MaxCount {
		return 0, fmt.Errorf("CRDKIT_NODES is %q, but must be a number from 0 to %d", value, nodes.MaxCount)
	}
	return count, nil
}

// controllerOptions leaves certificate requests unsigned: envtest keeps its authority's key to itself.
func (a apiServer) controllerOptions(count int) (options controllers.Options, err error) {
	if count == 0 {
		return options, nil
	}
	options.Nodes.Count = count
	options.HasAPIEndpoints = a.EndpointReconcilerType != string(reconcilers.NoneEndpointReconcilerType)
	if a.ServiceAccountSigningKeyFile != "" {
		if options.TokenKey, err = os.ReadFile(a.ServiceAccountSigningKeyFile); err != nil {
			return options, err
		}
	}
	options.RootCA, err = os.ReadFile(cmp.Or(a.SecureServing.ServerCert.CertKey.CertFile, a.certificateBase()+".crt"))
	return options, err
}
