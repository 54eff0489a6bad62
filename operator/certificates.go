package operator

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/crdkit/crdkit/internal/controlplane/pki"
)

// CertificateProvider supplies the webhooks' TLS.
type CertificateProvider interface {
	// Certificate is called at setup, and then every minute, or more often for a
	// certificate that lasts under an hour. A new CA bundle is registered at once,
	// and a new pair is served one call later, when the API server trusts it.
	Certificate(ctx context.Context, request CertificateRequest) (Certificate, error)
}

// CertificateRequest says what a certificate is for.
type CertificateRequest struct {
	// Host is the name or address that the API server will ask for.
	Host string
	// Secret is where replicas can share the certificate. It is empty outside a cluster.
	Secret client.ObjectKey
	// Client reads and writes Secrets, with no cache.
	Client client.Client
	// Current is what the last call returned, if there was one.
	Current Certificate
}

// Certificate is a serving pair, and the authorities to trust, in PEM.
type Certificate struct {
	Cert, Key, CABundle []byte
}

// DefaultCertificateProvider is its own certificate authority. Behind a Service it
// keeps the certificate in the Secret NAME-webhook-tls, for all replicas to share.
// It renews when a third of the lifetime is left.
type DefaultCertificateProvider struct {
	// Lifetime is a year by default.
	Lifetime time.Duration
}

const bundleKey = "ca.crt"

// Certificate implements CertificateProvider.
func (p DefaultCertificateProvider) Certificate(ctx context.Context, request CertificateRequest) (c Certificate, err error) {
	if request.Secret.Name == "" {
		return p.renewIfNeeded(request.Current, request.Host)
	}
	err = retry(ctx, func() error {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: request.Secret.Namespace, Name: request.Secret.Name}, Type: corev1.SecretTypeTLS}
		_, err := controllerutil.CreateOrUpdate(ctx, request.Client, secret, func() (err error) {
			c, err = p.renewIfNeeded(Certificate{secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey], secret.Data[bundleKey]}, request.Host)
			secret.Data = map[string][]byte{corev1.TLSCertKey: c.Cert, corev1.TLSPrivateKeyKey: c.Key, bundleKey: c.CABundle}
			return err
		})
		return err
	})
	return c, err
}

// renewIfNeeded returns the current certificate, or a new one if that is invalid or near expiry.
func (p DefaultCertificateProvider) renewIfNeeded(current Certificate, host string) (Certificate, error) {
	lifetime := cmp.Or(p.Lifetime, 365*24*time.Hour)
	authorities, _ := cert.ParseCertsPEM(current.CABundle) // what does not parse is replaced
	pair, err := tls.X509KeyPair(current.Cert, current.Key)
	if err == nil && len(authorities) > 0 && pair.Leaf.VerifyHostname(host) == nil && time.Until(pair.Leaf.NotAfter) > lifetime/3 {
		return current, nil
	}
	// Each certificate has an authority of its own, whose key is then thrown away.
	authority, err := pki.NewAuthority(host, lifetime)
	if err != nil {
		return Certificate{}, err
	}
	serving, err := authority.Serving([]string{host}, lifetime)
	if err != nil {
		return Certificate{}, err
	}
	// Other replicas serve the old one for a while yet.
	stillTrusted, err := cert.EncodeCertificates(slices.DeleteFunc(authorities, func(c *x509.Certificate) bool { return time.Now().After(c.NotAfter) })...)
	return Certificate{serving.Cert, serving.Key, append(authority.Cert, stillTrusted...)}, err
}

// FileCertificateProvider reads tls.crt, tls.key and ca.crt, as cert-manager's
// Secrets have them, and follows their renewal.
type FileCertificateProvider struct {
	// Folder is where the Secret is mounted.
	Folder string
}

// Certificate implements CertificateProvider.
func (p FileCertificateProvider) Certificate(context.Context, CertificateRequest) (c Certificate, err error) {
	var errs [3]error
	c.Cert, errs[0] = os.ReadFile(filepath.Join(p.Folder, corev1.TLSCertKey))
	c.Key, errs[1] = os.ReadFile(filepath.Join(p.Folder, corev1.TLSPrivateKeyKey))
	c.CABundle, errs[2] = os.ReadFile(filepath.Join(p.Folder, bundleKey))
	return c, errors.Join(errs[:]...)
}
