package operator

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// webhookService serves an operator's webhooks, and keeps their certificate fresh.
type webhookService struct {
	*Kit
	endpoint  endpoint
	paths     *http.ServeMux
	routes    []route
	registrar *registrar
	// attached is set once a manager owns the listener.
	attached bool

	// certificate is the provider's latest. serving may be one refresh behind.
	certificate Certificate
	serving     atomic.Pointer[tls.Certificate]
}

// route is a WebhookRoute that lacks its ClientConfig.
type route struct {
	WebhookRoute
	role role
	path string
}

func (k *Kit) serveWebhooks(ctx context.Context, mgr manager.Manager, crds []*apiextensionsv1.CustomResourceDefinition, undo *cleanup) (_ *webhookService, err error) {
	s := &webhookService{Kit: k, paths: http.NewServeMux()}
	for _, webhook := range k.options.Webhooks {
		if err := s.addRoute(webhook, crds, mgr.GetRESTMapper()); err != nil {
			return nil, fmt.Errorf("%s %T: %w", webhook.role, webhook.object, err)
		}
	}
	// Requests queue on the listener until the manager starts, and are not refused.
	if s.endpoint, err = k.options.Endpoint.open(); err != nil {
		return nil, err
	}
	s.registrar = newRegistrar(k.client)
	undo.add(func(ctx context.Context) error {
		if !s.attached {
			_ = s.endpoint.listener.Close()
		}
		if s.endpoint.local() {
			return s.registrar.withdraw(ctx)
		}
		return nil
	})
	return s, s.refresh(ctx)
}

func (s *webhookService) addRoute(webhook Webhook, crds []*apiextensionsv1.CustomResourceDefinition, mapper meta.RESTMapper) error {
	if webhook.handler == nil {
		return errors.New("it was not made by Validate, Mutate or Convert")
	}
	kind, err := apiutil.GVKForObject(webhook.object, s.scheme)
	if err != nil {
		return err
	}
	resource, err := resourceOf(kind, crds, mapper)
	if err != nil {
		return err
	}
	handler, err := webhook.handler(s.scheme)
	if err != nil {
		return err
	}
	name := strings.Join([]string{string(webhook.role), resource.Version, resource.GroupResource().String()}, ".")
	for taken, base := 1, name; slices.ContainsFunc(s.routes, func(r route) bool { return r.path == "/"+name }); {
		taken++
		name = fmt.Sprintf("%s.%d", base, taken)
	}
	s.paths.Handle("/"+name, handler)
	s.routes = append(s.routes, route{WebhookRoute{Name: name + "." + s.options.Name, Resource: resource, Operations: webhook.operations}, webhook.role, "/" + name})
	return nil
}

// resourceOf looks at the CRDs first, since they are not installed yet.
func resourceOf(kind schema.GroupVersionKind, crds []*apiextensionsv1.CustomResourceDefinition, mapper meta.RESTMapper) (schema.GroupVersionResource, error) {
	for _, crd := range crds {
		if crd.Spec.Group == kind.Group && crd.Spec.Names.Kind == kind.Kind {
			return kind.GroupVersion().WithResource(crd.Spec.Names.Plural), nil
		}
	}
	mapping, err := mapper.RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return schema.GroupVersionResource{}, err
	}
	return mapping.Resource, nil
}

// refresh asks for the certificate, and registers the webhooks if its bundle is new.
func (s *webhookService) refresh(ctx context.Context) error {
	if s.endpoint.PublicTLS {
		return s.register(ctx, nil)
	}
	request := CertificateRequest{Host: s.endpoint.host(), Client: s.client, Current: s.certificate}
	if !s.endpoint.local() {
		request.Secret = client.ObjectKey{Namespace: s.endpoint.Namespace, Name: s.options.Name + "-webhook-tls"}
	}
	certificate, err := s.options.CertificateProvider.Certificate(ctx, request)
	if err != nil {
		return fmt.Errorf("getting the certificate: %w", err)
	}
	pair, err := tls.X509KeyPair(certificate.Cert, certificate.Key)
	if err != nil {
		return fmt.Errorf("reading the certificate: %w", err)
	}
	first, newBundle := s.serving.Load() == nil, !bytes.Equal(certificate.CABundle, s.certificate.CABundle)
	if first || newBundle {
		// While the old pair is served, its authority must stay trusted.
		bundle := certificate.CABundle
		if !bytes.Contains(bundle, firstBlock(s.certificate.CABundle)) {
			bundle = slices.Concat(bundle, []byte("\n"), s.certificate.CABundle)
		}
		if err := s.register(ctx, bundle); err != nil {
			return err
		}
	}
	if s.certificate = certificate; first || !newBundle {
		s.serving.Store(&pair)
	}
	return nil
}

func firstBlock(bundle []byte) []byte {
	_, rest := pem.Decode(bundle)
	return bundle[:len(bundle)-len(rest)]
}

func (s *webhookService) register(ctx context.Context, bundle []byte) error {
	plan := WebhookPlan{Name: s.options.Name}
	if s.endpoint.local() {
		plan.Name += "-local" // the same operator may also be deployed there
	}
	lists := map[role]*[]WebhookRoute{mutating: &plan.Mutating, validating: &plan.Validating, converting: &plan.Converting}
	for _, r := range s.routes {
		r.ClientConfig = s.endpoint.clientConfig(r.path, bundle)
		*lists[r.role] = append(*lists[r.role], r.WebhookRoute)
	}
	registration, err := s.options.WebhookFactory.Registration(ctx, plan)
	if err != nil {
		return err
	}
	return s.registrar.register(ctx, registration)
}

// withConversion returns copies of CRDs that use the conversion webhooks.
func (s *webhookService) withConversion(crds []*apiextensionsv1.CustomResourceDefinition) []*apiextensionsv1.CustomResourceDefinition {
	copies := make([]*apiextensionsv1.CustomResourceDefinition, len(crds))
	for i, crd := range crds {
		copies[i] = crd.DeepCopy()
		copies[i].Spec.Conversion = cmp.Or(s.registrar.current.Conversions[crd.Name], crd.Spec.Conversion)
	}
	return copies
}

// attach hands the server to a manager, which starts it before its caches: filling
// them may need the conversion webhook.
func (s *webhookService) attach(mgr manager.Manager) error {
	listener := s.endpoint.listener
	if !s.endpoint.PublicTLS {
		listener = tls.NewListener(listener, &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.serving.Load(), nil }})
		if err := mgr.Add(everyReplica(s.refreshLoop)); err != nil {
			return err
		}
	}
	err := mgr.Add(&manager.Server{Name: "webhooks", Listener: listener, ShutdownTimeout: new(5 * time.Second), Server: &http.Server{
		Handler:           s.paths,
		ReadHeaderTimeout: 30 * time.Second,
		IdleTimeout:       90 * time.Second,
		ErrorLog:          slog.NewLogLogger(logr.ToSlogHandler(mgr.GetLogger().WithName("webhooks")), slog.LevelInfo),
	}})
	s.attached = err == nil
	return err
}

func (s *webhookService) refreshLoop(ctx context.Context) error {
	for {
		left := time.Until(s.serving.Load().Leaf.NotAfter)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(min(time.Minute, max(left/60, 100*time.Millisecond))):
		}
		if err := s.refresh(ctx); err != nil && ctx.Err() == nil {
			log.FromContext(ctx).Error(err, "Cannot refresh the webhooks' certificate; will try again")
			if left < 0 {
				return err // the certificate has expired, and a restart is more likely to help than another try
			}
		}
	}
}
