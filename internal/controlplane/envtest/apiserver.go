package envtest

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/server/flagz"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	cliflag "k8s.io/component-base/cli/flag"
	"k8s.io/component-base/cli/globalflag"
	"k8s.io/component-base/logs"
	logsapi "k8s.io/component-base/logs/api/v1"
	_ "k8s.io/component-base/logs/json/register" // --logging-format=json
	"k8s.io/component-base/version/verflag"
	"k8s.io/kubernetes/cmd/kube-apiserver/app/options"
	"k8s.io/kubernetes/pkg/controlplane/reconcilers"
	netutils "k8s.io/utils/net"

	"github.com/crdkit/crdkit/internal/controlplane/apiserver"
	"github.com/crdkit/crdkit/internal/controlplane/controllers"
	"github.com/crdkit/crdkit/internal/controlplane/etcd"
	"github.com/crdkit/crdkit/internal/controlplane/pki"
	"github.com/crdkit/crdkit/internal/release"
)

// apiServer is kube-apiserver, with upstream's own flags.
type apiServer struct {
	*options.ServerRunOptions
	flags   *pflag.FlagSet
	release string
	// gates holds --feature-gates until the release is known, when they are passed to upstreamGates.
	gates         map[string][]string
	upstreamGates pflag.Value
}

func newAPIServer(kubernetesVersion string) *cobra.Command {
	cmd := &cobra.Command{Use: "kube-apiserver", Short: "The Kubernetes API server, for envtest."}
	a := &apiServer{ServerRunOptions: apiserver.NewOptions(), flags: cmd.Flags(), release: kubernetesVersion}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return a.run(cmd.Context()) }
	sets := a.Flags()
	a.Flagz = flagz.NamedFlagSetsReader{FlagSets: sets}
	verflag.AddFlags(sets.FlagSet("global"))
	globalflag.AddGlobalFlags(sets.FlagSet("global"), cmd.Name(), logs.SkipLoggingConfigurationFlags())
	for _, set := range sets.FlagSets {
		a.flags.AddFlagSet(set)
	}
	gates := a.flags.Lookup("feature-gates")
	a.upstreamGates, gates.Value = gates.Value, cliflag.NewColonSeparatedMultimapStringStringAllowDefaultEmptyKey(&a.gates)
	cmd.SetGlobalNormalizationFunc(cliflag.WordSepNormalizeFunc)
	return cmd
}

func (a apiServer) run(ctx context.Context) error {
	if a.flags.Changed("version") && a.flags.Lookup("version").Value.String() == "true" {
		_, err := os.Stdout.WriteString("Kubernetes " + release.Built + "\n")
		return err
	}
	ctx, stop := untilStopped(ctx)
	defer stop()
	if err := a.applyGlobals(); err != nil {
		return err
	}
	nodes, err := nodeCount()
	if err != nil {
		return err
	}
	if err := a.listen(ctx); err != nil {
		return err
	}
	workloads, err := a.controllerOptions(nodes)
	if err != nil {
		return err
	}
	config := apiserver.Config{Options: a.ServerRunOptions}
	// A suite that sets one of these runs a kubelet of its own.
	config.RealKubelets = a.changed("kubelet-certificate-authority", "kubelet-client-certificate", "kubelet-preferred-address-types", "kubelet-port")
	// A suite that sets one of these wants storage exactly as upstream has it.
	if !a.changed("watch-cache", "watch-cache-sizes", "etcd-servers-overrides", "apiserver-count", "egress-selector-config-file") {
		client, err := etcd.Connect(a.Etcd.StorageConfig.Transport)
		if err != nil {
			return err
		}
		defer func() { _ = client.Close() }()
		config.Etcd = client
		a.Features.EnablePriorityAndFairness = a.Features.EnablePriorityAndFairness && a.changed("enable-priority-and-fairness")
	}
	server, err := apiserver.Start(ctx, config)
	if err != nil {
		return err
	}
	go func() {
		<-server.Stopped()
		stop()
	}()
	if nodes > 0 || os.Getenv("CRDKIT_CONTROLLERS") == "true" {
		err = controllers.Run(ctx, server.Loopback, workloads)
	} else {
		<-ctx.Done()
	}
	return errors.Join(err, server.Close())
}

func (a apiServer) changed(names ...string) bool { return slices.ContainsFunc(names, a.flags.Changed) }

// applyGlobals sets the release, the feature gates and the logging.
func (a apiServer) applyGlobals() error {
	if !a.changed("emulated-version") {
		if err := a.flags.Set("emulated-version", a.release); err != nil {
			return err
		}
	}
	registry := a.GenericServerRunOptions.ComponentGlobalsRegistry
	// Upstream reads the release from its flag here, and the gates in the second call.
	if err := registry.Set(); err != nil {
		return err
	}
	if err := a.dropRemovedSettings(release.Effective().EmulationVersion()); err != nil {
		return err
	}
	if err := registry.Set(); err != nil {
		return err
	}
	return logsapi.ValidateAndApply(a.Logs, utilfeature.DefaultFeatureGate)
}

// dropRemovedSettings drops the gates and APIs that only older releases have, which upstream would refuse.
func (a apiServer) dropRemovedSettings(emulated *version.Version) (err error) {
	for component, assignments := range a.gates {
		var gates map[string]bool
		if err := cliflag.NewMapStringBool(&gates).Set(strings.Join(assignments, ",")); err != nil {
			return err
		}
		if gates, err = release.WithoutRemovedGates(emulated, gates); err != nil {
			return err
		}
		for name, on := range gates {
			if err := a.upstreamGates.Set(strings.TrimPrefix(fmt.Sprintf("%s:%s=%t", component, name, on), ":")); err != nil {
				return err
			}
		}
	}
	a.APIEnablement.RuntimeConfig, err = release.WithoutRemovedAPIs(emulated, a.APIEnablement.RuntimeConfig)
	return err
}

func (a apiServer) listen(ctx context.Context) (err error) {
	serving := a.SecureServing
	// Stock would look for the default route, and fail on a machine without one.
	if !a.changed("advertise-address") {
		a.GenericServerRunOptions.AdvertiseAddress = net.IPv4(127, 0, 0, 1)
		if first, _, _ := strings.Cut(a.ServiceClusterIPRanges, ","); netutils.IsIPv6CIDRString(first) {
			a.GenericServerRunOptions.AdvertiseAddress = net.IPv6loopback
		}
		a.EndpointReconcilerType = string(reconcilers.NoneEndpointReconcilerType)
	}
	if !a.changed("tls-cert-file") {
		if err := a.provideCertificate(); err != nil {
			return err
		}
	}
	serving.Listener, err = new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(serving.BindAddress.String(), strconv.Itoa(serving.BindPort)))
	return err
}

func (a apiServer) certificateBase() string {
	return filepath.Join(a.SecureServing.ServerCert.CertDirectory, a.SecureServing.ServerCert.PairName)
}

// provideCertificate fills --cert-dir if envtest has not. Upstream would generate a slow RSA key.
func (a apiServer) provideCertificate() error {
	base := a.certificateBase()
	if present, err := cert.CanReadCertAndKey(base+".crt", base+".key"); present || err != nil {
		return err
	}
	authority, err := pki.NewAuthority("kube-apiserver", pki.Decade)
	if err != nil {
		return err
	}
	hosts := []string{"localhost", "kubernetes.default.svc", a.GenericServerRunOptions.AdvertiseAddress.String(), a.SecureServing.BindAddress.String()}
	pair, err := authority.Serving(hosts, pki.Decade)
	if err != nil {
		return err
	}
	return errors.Join(cert.WriteCert(base+".crt", append(pair.Cert, authority.Cert...)), keyutil.WriteKey(base+".key", pair.Key))
}
