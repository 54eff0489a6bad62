// Database is an operator that runs database servers, with two API versions and
// webhooks that convert, default and validate.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"log/slog"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"

	v1 "github.com/crdkit/crdkit/examples/database/api/v1"
	"github.com/crdkit/crdkit/examples/database/api/v1alpha1"
	"github.com/crdkit/crdkit/operator"
)

const operatorName = "database-operator"

var versions = []client.Object{&v1.Database{}, &v1alpha1.Database{}}

func main() {
	var s settings
	s.bind(flag.CommandLine)
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(ctrl.SetupSignalHandler(), ctrl.GetConfigOrDie(), s); err != nil {
		log.Fatal(err)
	}
}

// settings default to local work, on no fixed port. deploy/ has those for a cluster.
type settings struct {
	manager  ctrl.Options
	endpoint operator.Endpoint
}

func (s *settings) bind(flags *flag.FlagSet) {
	flags.StringVar(&s.endpoint.Service, "webhook-service", "", "the Service in front of the webhooks (default: a loopback URL)")
	flags.StringVar(&s.endpoint.Namespace, "namespace", "", "the namespace of that Service, and of the leader's Lease")
	flags.BoolVar(&s.manager.LeaderElection, "leader-elect", false, "let only one replica reconcile")
	flags.StringVar(&s.manager.HealthProbeBindAddress, "probe-address", "0", "where to serve /healthz and /readyz; 0 for nowhere")
	flags.StringVar(&s.manager.Metrics.BindAddress, "metrics-address", "0", "where to serve /metrics; 0 for nowhere")
}

func run(ctx context.Context, config *rest.Config, s settings) error {
	s.manager.Scheme = newScheme()
	s.manager.LeaderElectionID, s.manager.LeaderElectionNamespace = operatorName, s.endpoint.Namespace
	s.manager.LeaderElectionReleaseOnCancel = true
	mgr, err := ctrl.NewManager(config, s.manager)
	if err != nil {
		return err
	}
	// Readiness must not wait for the caches: filling them may take conversions,
	// and the Service sends those only to Pods that are ready.
	if err := errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping)); err != nil {
		return err
	}
	kit, err := operator.Setup(ctx, mgr, operator.Options{
		Name:     operatorName,
		Types:    versions,
		Endpoint: s.endpoint,
		Webhooks: []operator.Webhook{v1alpha1.ConversionWebhook(), operator.MutateFunc(setDefaults), operator.ValidateFunc(validate)},
	})
	if err != nil {
		return err
	}
	if err := addController(mgr, kit); err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func newScheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientscheme.AddToScheme(scheme))
	v1.Register(scheme)
	v1alpha1.Register(scheme)
	return scheme
}
