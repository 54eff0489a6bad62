// Package operator supplies what every operator writes around its reconcile
// loop: installing CRDs, serving and registering webhooks, events, conditions
// and finalizers. It adds to a controller-runtime manager, and replaces none of it.
//
// Each part is a small interface with an exported default whose zero value
// works. To change one thing, embed the default in a type of your own, override
// its method, and put that in [Options].
package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Options describe an operator. Only Name is required.
type Options struct {
	// Name, a DNS label, names the operator's webhook configurations and Secret,
	// and is the component that reports its events.
	Name string

	// Types are the operator's custom resources, one for each kind and version.
	// They must be in the manager's scheme.
	Types []client.Object
	// CRDFactory makes the CRDs. The default is DefaultCRDFactory.
	CRDFactory CRDFactory
	// Installer says what may be done to CRDs that exist.
	Installer Installer

	// Webhooks come from Validate, ValidateFunc, Mutate, MutateFunc and Convert.
	Webhooks []Webhook
	// Endpoint is how the API server reaches them. The default is a loopback URL.
	Endpoint Endpoint
	// WebhookFactory makes their registration. The default is DefaultWebhookFactory.
	WebhookFactory WebhookFactory
	// CertificateProvider supplies their TLS. The default is DefaultCertificateProvider.
	CertificateProvider CertificateProvider

	// EventFactory builds each new event. The default is DefaultEventFactory.
	EventFactory EventFactory
	// EventPublisher stores events. The default is DefaultEventPublisher.
	EventPublisher EventPublisher
}

// Kit is what reconcilers use once an operator is set up.
type Kit struct {
	options Options
	// client reads from the server, so that it works before the manager has
	// started, and needs no permission to list or watch.
	client   client.Client
	scheme   *runtime.Scheme
	instance string
}

// Setup registers the webhooks, installs the CRDs and waits until they are
// served. Call it before you add controllers. The manager then serves the
// webhooks, and cleans up when it stops. Setup logs through the context's logger,
// or else the manager's.
func Setup(ctx context.Context, mgr manager.Manager, options Options) (*Kit, error) {
	if problems := validation.IsDNS1123Label(options.Name); len(problems) > 0 {
		return nil, fmt.Errorf("the operator's name %q: %s", options.Name, strings.Join(problems, "; "))
	}
	k := &Kit{options: options.withDefaults(), scheme: mgr.GetScheme()}
	var err error
	if k.instance, err = os.Hostname(); err != nil {
		return nil, err
	}
	if k.client, err = newClient(mgr.GetConfig()); err != nil {
		return nil, err
	}
	if _, err := logr.FromContext(ctx); err != nil {
		ctx = logr.NewContext(ctx, mgr.GetLogger())
	}
	var undo cleanup
	if err := k.setup(ctx, mgr, &undo); err != nil {
		return nil, errors.Join(err, undo.run(ctx))
	}
	return k, nil
}

func (o Options) withDefaults() Options {
	o.CRDFactory = cmp.Or[CRDFactory](o.CRDFactory, DefaultCRDFactory{})
	o.WebhookFactory = cmp.Or[WebhookFactory](o.WebhookFactory, DefaultWebhookFactory{})
	o.CertificateProvider = cmp.Or[CertificateProvider](o.CertificateProvider, DefaultCertificateProvider{})
	o.EventFactory = cmp.Or[EventFactory](o.EventFactory, DefaultEventFactory{})
	o.EventPublisher = cmp.Or[EventPublisher](o.EventPublisher, DefaultEventPublisher{})
	return o
}

func (k *Kit) setup(ctx context.Context, mgr manager.Manager, undo *cleanup) error {
	crds, err := k.options.CRDFactory.CRDs(ctx, k.scheme, k.options.Types...)
	if err != nil {
		return fmt.Errorf("making the CRDs: %w", err)
	}
	// Webhooks come first, so that no object gets into a new CRD without them.
	var webhooks *webhookService
	if len(k.options.Webhooks) > 0 {
		if webhooks, err = k.serveWebhooks(ctx, mgr, crds, undo); err != nil {
			return fmt.Errorf("setting up the webhooks: %w", err)
		}
		crds = webhooks.withConversion(crds)
	}
	uninstall, err := k.options.Installer.Install(ctx, mgr.GetConfig(), crds...)
	if err != nil {
		return err
	}
	undo.add(uninstall)
	if webhooks != nil {
		if err := webhooks.attach(mgr); err != nil {
			return err
		}
	}
	return mgr.Add(everyReplica(func(ctx context.Context) error {
		<-ctx.Done()
		return undo.run(ctx)
	}))
}

// cleanup is what to undo at shutdown, or when Setup fails.
type cleanup []func(context.Context) error

// cleanupTimeout is within the 30 s that a manager, and a kubelet, give.
const cleanupTimeout = 20 * time.Second

func (c *cleanup) add(step func(context.Context) error) { *c = append(*c, step) }

func (c *cleanup) run(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	for _, step := range *c {
		err = errors.Join(err, step(ctx))
	}
	return err
}

// everyReplica is a manager.Runnable that does not wait to be the leader.
type everyReplica func(context.Context) error

func (run everyReplica) Start(ctx context.Context) error { return run(ctx) }
func (everyReplica) NeedLeaderElection() bool            { return false }
