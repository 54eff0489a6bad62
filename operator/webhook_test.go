package operator_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/conversion"

	"github.com/crdkit/crdkit/internal/controlplane/pki"
	"github.com/crdkit/crdkit/internal/live/livetest"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/operator"
	"github.com/crdkit/crdkit/server/servertest"
)

func gardener() operator.Options {
	return operator.Options{
		Name:  "gardener",
		Types: []client.Object{&Plant{}, &OldPlant{}},
		Webhooks: []operator.Webhook{
			operator.ValidateFunc(noWeeds),
			operator.MutateFunc(func(_ context.Context, p *Plant) error {
				p.Spec.Soil = "loam"
				return nil
			}),
			operator.Convert(conversion.NewSpokeConverter(&OldPlant{},
				func(_ context.Context, from *Plant, to *OldPlant) error {
					to.ObjectMeta, to.Sort = from.ObjectMeta, from.Spec.Species
					return nil
				},
				func(_ context.Context, from *OldPlant, to *Plant) error {
					to.ObjectMeta, to.Spec.Species = from.ObjectMeta, from.Sort
					return nil
				})),
		},
	}
}

// webhooksAct returns nil if all three webhooks act, also on the old version.
func webhooksAct(t *testing.T, c client.Client) error {
	weed := &OldPlant{ObjectMeta: plant("bindweed").ObjectMeta, Sort: "bindweed"}
	if err := c.Create(t.Context(), weed, client.DryRunAll); err == nil || !strings.Contains(err.Error(), "no weeds") {
		return fmt.Errorf("a weed got %w", err)
	}
	fern := plant("fern")
	if err := c.Create(t.Context(), fern, client.DryRunAll); err != nil {
		return err
	}
	return Holds(fern.Spec.Soil == "loam")
}

func configurations(t *testing.T, c client.Client) (names []string) {
	var validating admissionv1.ValidatingWebhookConfigurationList
	var mutating admissionv1.MutatingWebhookConfigurationList
	Check(t, c.List(t.Context(), &validating))
	Check(t, c.List(t.Context(), &mutating))
	for _, item := range validating.Items {
		names = append(names, item.Name)
	}
	for _, item := range mutating.Items {
		names = append(names, item.Name)
	}
	return names
}

func TestLocalWebhooksComeAndGo(t *testing.T) {
	t.Parallel()
	config := servertest.Start(t)
	c := newClient(t, config)
	run(t, config, operator.Options{Name: "librarian", Webhooks: []operator.Webhook{
		operator.ValidateFunc(func(context.Context, *corev1.LimitRange, *corev1.LimitRange) error { return nil }),
		operator.ValidateFunc(func(context.Context, *corev1.LimitRange, *corev1.LimitRange) error { return nil }),
	}})
	for range 2 { // the second time on another port, with the CRD in place
		_, stop := run(t, config, gardener())
		Eventually(t, "the webhooks act", func() error { return webhooksAct(t, c) })
		stop()
		if got := fmt.Sprint(configurations(t, c)); got != "[librarian-local]" {
			t.Errorf("after shutdown there are %s", got)
		}
	}
}

func TestAFirstConversionWebhookActsAtOnce(t *testing.T) {
	t.Parallel()
	ctx, config := t.Context(), servertest.Start(t)
	c := newClient(t, config)
	Must(operator.Installer{}.Install(ctx, config, Must(operator.DefaultCRDFactory{}.CRDs(ctx, scheme, gardener().Types...))(t)...))(t)
	Check(t, c.Create(ctx, plant("fern")))

	run(t, lagging(t, config), gardener())
	var old OldPlant
	if Check(t, c.Get(ctx, client.ObjectKeyFromObject(plant("fern")), &old)); old.Sort != "fern" {
		t.Errorf("the old version has the sort %q", old.Sort)
	}
}

// behindService returns an Endpoint whose Service leads to this machine.
func behindService(t *testing.T, c client.Client) operator.Endpoint {
	Check(t, c.Create(t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "hooks"},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"},
	}))
	port := FreeAddress(t).Port
	return operator.Endpoint{Service: "hooks", Namespace: "default", ServicePort: int32(port), Listen: fmt.Sprint("127.0.0.1:", port)}
}

// adjustable is the default provider with a lifetime that can change. A much
// longer one makes the current certificate due for renewal.
type adjustable struct{ lifetime atomic.Int64 }

func (a *adjustable) Certificate(ctx context.Context, request operator.CertificateRequest) (operator.Certificate, error) {
	return operator.DefaultCertificateProvider{Lifetime: time.Duration(a.lifetime.Load())}.Certificate(ctx, request)
}

func TestReplicasShareAndRenewTheirCertificate(t *testing.T) {
	t.Parallel()
	config := servertest.Start(t)
	c, options := newClient(t, config), gardener()
	provider := new(adjustable)
	provider.lifetime.Store(int64(30 * time.Second)) // a short one is refreshed often
	options.Endpoint, options.CertificateProvider = behindService(t, c), provider
	_, stop := run(t, config, options)
	firstReplica := options.Endpoint.Listen
	// The Service leads only to the first replica, whichever of them renews.
	options.Endpoint.Listen = "127.0.0.1:0"
	_, stopSecond := run(t, config, options)
	Eventually(t, "the webhooks act", func() error { return webhooksAct(t, c) })

	provider.lifetime.Store(int64(24 * time.Hour))
	Eventually(t, "the shared certificate is renewed, registered and served", func() error {
		var secret corev1.Secret
		Check(t, c.Get(t.Context(), client.ObjectKey{Namespace: "default", Name: "gardener-webhook-tls"}, &secret))
		shared := Must(cert.ParseCertsPEM(secret.Data[corev1.TLSCertKey]))(t)[0]
		bundle := fetch(t, c, "gardener", new(admissionv1.ValidatingWebhookConfiguration)).Webhooks[0].ClientConfig.CABundle
		conn, err := tls.Dial("tcp", firstReplica, &tls.Config{ServerName: "hooks.default.svc", RootCAs: Must(cert.NewPoolFromBytes(bundle))(t)})
		if err != nil {
			return err
		}
		served := conn.ConnectionState().PeerCertificates[0]
		Check(t, conn.Close())
		return Holds(served.Equal(shared) && shared.NotAfter.Sub(shared.NotBefore) >= 24*time.Hour)
	})
	Eventually(t, "the webhooks still act", func() error { return webhooksAct(t, c) })

	// A developer's copy takes over the conversion, and hands it back.
	_, stopLocal := run(t, config, gardener())
	stopSecond()
	stop()
	stopLocal()
	if got := fmt.Sprint(configurations(t, c)); got != "[gardener gardener]" {
		t.Errorf("after shutdown there are %s", got)
	}
	if target := fetch(t, c, plantCRD, new(apiextensionsv1.CustomResourceDefinition)).Spec.Conversion.Webhook.ClientConfig; target.Service == nil {
		t.Errorf("the conversion still goes to %s", *target.URL)
	}
}

func TestCertificateIsRenewedWithAThirdOfItsLifeLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var current operator.Certificate
		for _, step := range []struct {
			wait        time.Duration
			renewed     bool
			authorities int
		}{
			{0, true, 1},
			{59 * time.Hour, false, 1},
			{2 * time.Hour, true, 2},  // other replicas still serve the first
			{61 * time.Hour, true, 2}, // and now it has expired
		} {
			time.Sleep(step.wait) // on synctest's clock
			next := Must(operator.DefaultCertificateProvider{Lifetime: 90 * time.Hour}.Certificate(t.Context(), operator.CertificateRequest{Host: "localhost", Current: current}))(t)
			renewed, authorities := !bytes.Equal(next.Cert, current.Cert), len(Must(cert.ParseCertsPEM(next.CABundle))(t))
			if renewed != step.renewed || authorities != step.authorities {
				t.Errorf("want %+v, got renewed: %t, with %d authorities", step, renewed, authorities)
			}
			current = next
		}
	})
}

// issueCertificate writes the files of a new authority and its certificate for localhost, and returns the authority's.
func issueCertificate(t *testing.T, folder string, lifetime time.Duration) []byte {
	authority := Must(pki.NewAuthority("issuer", lifetime))(t)
	pair := Must(authority.Serving([]string{"localhost"}, lifetime))(t)
	for name, content := range map[string][]byte{"ca.crt": authority.Cert, "tls.crt": pair.Cert, "tls.key": pair.Key} {
		Check(t, os.WriteFile(filepath.Join(folder, name), content, 0o600))
	}
	return authority.Cert
}

func TestFollowsCertificateFilesBehindAURL(t *testing.T) {
	t.Parallel()
	config, folder := servertest.Start(t), t.TempDir()
	issueCertificate(t, folder, time.Minute)
	c, options, port := newClient(t, config), gardener(), FreeAddress(t).Port
	options.Endpoint = operator.Endpoint{URL: fmt.Sprint("https://localhost:", port), Listen: fmt.Sprint("127.0.0.1:", port)}
	options.CertificateProvider = operator.FileCertificateProvider{Folder: folder}
	run(t, config, options)
	Eventually(t, "the webhooks act", func() error { return webhooksAct(t, c) })

	renewed := issueCertificate(t, folder, 2*time.Minute)
	Eventually(t, "the new pair is served", func() error {
		conn, err := tls.Dial("tcp", options.Endpoint.Listen, &tls.Config{ServerName: "localhost", RootCAs: Must(cert.NewPoolFromBytes(renewed))(t)})
		if err != nil {
			return err
		}
		return conn.Close()
	})
	Eventually(t, "the webhooks still act", func() error { return webhooksAct(t, c) })
}

func TestShutdownAfterAFailedRenewalLeavesNoWebhook(t *testing.T) {
	t.Parallel()
	config, folder, options := servertest.Start(t), t.TempDir(), gardener()
	c := newClient(t, config)
	var refused atomic.Int32
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return livetest.RoundTripFunc(func(r *http.Request) (*http.Response, error) {
			if r.Method == http.MethodPut && strings.Contains(r.URL.Path, "webhookconfigurations") {
				refused.Add(1)
				return nil, errors.New("the network is down")
			}
			return next.RoundTrip(r)
		})
	})
	issueCertificate(t, folder, time.Minute)
	options.CertificateProvider = operator.FileCertificateProvider{Folder: folder}
	_, stop := run(t, config, options)
	issueCertificate(t, folder, 2*time.Minute)
	Eventually(t, "the new authority cannot be registered", func() error { return Holds(refused.Load() > 0) })
	stop()
	if left := configurations(t, c); len(left) > 0 {
		t.Errorf("after shutdown there are %s", left)
	}
}

func TestTunnelWithItsOwnTLSGetsPlainHTTP(t *testing.T) {
	t.Parallel()
	config, options := servertest.Start(t), gardener()
	options.Endpoint = operator.Endpoint{URL: "https://localhost:1/garden", PublicTLS: true, Listen: FreeAddress(t).String()}
	run(t, config, options)
	target := fetch(t, newClient(t, config), "gardener-local", new(admissionv1.ValidatingWebhookConfiguration)).Webhooks[0].ClientConfig
	path, ok := strings.CutPrefix(*target.URL, options.Endpoint.URL)
	if !ok || len(target.CABundle) > 0 {
		t.Fatalf("it registered %s, with %d bytes of CA", *target.URL, len(target.CABundle))
	}
	response, err := http.Post("http://"+options.Endpoint.Listen+path, "application/json", strings.NewReader("{}"))
	Check(t, err)
	Check(t, response.Body.Close())
	if response.StatusCode != http.StatusOK {
		t.Errorf("the webhook answers %s", response.Status)
	}
}

func TestFailedSetupLeavesNoWebhook(t *testing.T) {
	t.Parallel()
	config, options := servertest.Start(t), gardener()
	options.CRDFactory = misnamed{}
	if _, err := operator.Setup(t.Context(), newManager(t, config), options); err == nil {
		t.Fatal("a CRD that the server refuses was no error")
	}
	if left := configurations(t, newClient(t, config)); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}

type misnamed struct{ operator.DefaultCRDFactory }

func (f misnamed) CRDs(ctx context.Context, scheme *runtime.Scheme, types ...client.Object) ([]*apiextensionsv1.CustomResourceDefinition, error) {
	crds, err := f.DefaultCRDFactory.CRDs(ctx, scheme, types...)
	crds[0].Name = "wrong"
	return crds, err
}
