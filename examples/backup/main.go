// Command backup is an operator that archives volumes with Jobs.
package main

import (
	"context"
	"errors"
	"flag"
	"log"
	"log/slog"

	"github.com/go-logr/logr"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	backupv1 "github.com/crdkit/crdkit/examples/backup/api/v1"
	"github.com/crdkit/crdkit/operator"
)

const operatorName = "backup-operator"

type settings struct {
	image, probeAddress, metricsAddress string
}

// bind leaves the ports off by default, so that local copies do not collide.
func (s *settings) bind(flags *flag.FlagSet) {
	flags.StringVar(&s.image, "job-image", "busybox:1.37", "the Jobs' image, with sh, tar, gzip and find")
	flags.StringVar(&s.probeAddress, "probe-address", "0", "where to serve /healthz and /readyz, or 0 for nowhere")
	flags.StringVar(&s.metricsAddress, "metrics-address", "0", "where to serve /metrics, or 0 for nowhere")
}

func main() {
	var s settings
	s.bind(flag.CommandLine)
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.Default().Handler()))
	if err := run(ctrl.SetupSignalHandler(), ctrl.GetConfigOrDie(), s); err != nil {
		log.Fatal(err)
	}
}

func newScheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	backupv1.Register(scheme)
	return scheme, errors.Join(corev1.AddToScheme(scheme), batchv1.AddToScheme(scheme))
}

func run(ctx context.Context, config *rest.Config, s settings) error {
	scheme, err := newScheme()
	if err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:                 scheme,
		HealthProbeBindAddress: s.probeAddress,
		Metrics:                metrics.Options{BindAddress: s.metricsAddress},
		Cache:                  cache.Options{ByObject: map[client.Object]cache.ByObject{&batchv1.Job{}: {Label: labels.SelectorFromSet(jobLabels())}}},
		// Caches only wake the reconciler. A stale read could start a Job again,
		// take a new one for deleted, or leave an archive behind.
		Client: client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&backupv1.Backup{}, &batchv1.Job{}, &corev1.PersistentVolumeClaim{}}}},
	})
	if err != nil {
		return err
	}
	kit, err := operator.Setup(ctx, mgr, operator.Options{Name: operatorName, Types: []client.Object{&backupv1.Backup{}}})
	if err != nil {
		return err
	}
	r := &reconciler{client: mgr.GetClient(), kit: kit, image: s.image}
	if err := errors.Join(r.watch(ctx, mgr), mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("ping", healthz.Ping)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
