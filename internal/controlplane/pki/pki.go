// Package pki makes certificates with ECDSA keys, which take microseconds to
// generate where RSA's take a tenth of a second.
package pki

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"fmt"
	"net"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// Decade is the lifetime of credentials that nothing renews.
const Decade = 10 * 365 * 24 * time.Hour

// clockSkew is how far behind a peer's clock may be.
const clockSkew = time.Hour

// Pair is a certificate and its private key, in PEM.
type Pair struct {
	Cert []byte `json:"cert"`
	Key  []byte `json:"key"`
}

// NewAuthority returns a self-signed certificate authority.
func NewAuthority(name string, lifetime time.Duration) (Pair, error) {
	return issue(nil, lifetime, &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		KeyUsage:              x509.KeyUsageCertSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
	})
}

// Serving issues a server certificate for host names and addresses. p must be an authority.
func (p Pair) Serving(hosts []string, lifetime time.Duration) (Pair, error) {
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "server"},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, host)
		}
	}
	return issue(&p, lifetime, template)
}

// Client issues a Kubernetes user's client certificate. p must be an authority.
func (p Pair) Client(user string, groups []string, lifetime time.Duration) (Pair, error) {
	return issue(&p, lifetime, &x509.Certificate{
		Subject:     pkix.Name{CommonName: user, Organization: groups},
		KeyUsage:    x509.KeyUsageDigitalSignature,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
}

// issue makes a new key and certificate, which is self-signed if authority is nil.
func issue(authority *Pair, lifetime time.Duration, template *x509.Certificate) (Pair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return Pair{}, err
	}
	issuer := tls.Certificate{Leaf: template, PrivateKey: key}
	if authority != nil {
		if issuer, err = tls.X509KeyPair(authority.Cert, authority.Key); err != nil {
			return Pair{}, fmt.Errorf("reading the certificate authority: %w", err)
		}
	}
	now := time.Now()
	template.NotBefore, template.NotAfter = now.Add(-clockSkew), now.Add(lifetime)
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	if err != nil {
		return Pair{}, err
	}
	var pair Pair
	if pair.Cert, err = cert.EncodeCertificates(&x509.Certificate{Raw: der}); err != nil {
		return Pair{}, err
	}
	pair.Key, err = keyutil.MarshalPrivateKeyToPEM(key)
	return pair, err
}
