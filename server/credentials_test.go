package server_test

import (
	"crypto/tls"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"gopkg.in/go-jose/go-jose.v2/jwt"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/serviceaccount"

	"github.com/crdkit/crdkit/internal/controlplane/pki"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
	"github.com/crdkit/crdkit/server/servertest"
)

func newToken(t *testing.T, config *rest.Config) (string, *corev1.ServiceAccount) {
	accounts := kubernetes.NewForConfigOrDie(config).CoreV1().ServiceAccounts("default")
	account := Must(accounts.Create(t.Context(), &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "reader"}}, metav1.CreateOptions{}))(t)
	return Must(accounts.CreateToken(t.Context(), "reader", &authenticationv1.TokenRequest{}, metav1.CreateOptions{}))(t).Status.Token, account
}

func withToken(config *rest.Config, token string) *rest.Config {
	config = rest.AnonymousClientConfig(config)
	config.BearerToken = token
	return config
}

func withPair(t *testing.T, config *rest.Config, pair pki.Pair) *rest.Config {
	config = rest.AnonymousClientConfig(config)
	// By default Go does not send a certificate whose authority the server did not ask for.
	config.Transport, config.TLSClientConfig = &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{
		RootCAs: Must(cert.NewPoolFromBytes(config.CAData))(t),
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
			return &certificate, err
		},
	}}, rest.TLSClientConfig{}
	return config
}

func TestRefusesBadCredentials(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	admin, stranger := servertest.StartWith(t, server.Options{DataDir: folder}).Config(), servertest.Start(t)
	var keys struct {
		Authority pki.Pair
		Tokens    []byte
	}
	Check(t, json.Unmarshal(Must(os.ReadFile(filepath.Join(folder, "keys.json")))(t), &keys))
	token, account := newToken(t, admin)
	strangeToken, _ := newToken(t, stranger)
	tokenUntil := func(expiry time.Time) string {
		const issuer = "https://kubernetes.default.svc"
		claims, private, err := serviceaccount.Claims(core.ServiceAccount{ObjectMeta: account.ObjectMeta}, nil, nil, nil, nil, nil, 0, 0, []string{issuer}, nil)
		Check(t, err)
		claims.Expiry = jwt.NewNumericDate(expiry)
		return Must(Must(serviceaccount.JWTTokenGenerator(issuer, Must(keyutil.ParsePrivateKeyPEM(keys.Tokens))(t)))(t).GenerateToken(t.Context(), claims, private))(t)
	}
	pairFor := func(lifetime time.Duration) pki.Pair { return Must(keys.Authority.Client("ada", nil, lifetime))(t) }

	for name, c := range map[string]struct {
		config *rest.Config
		want   int
	}{
		"issued token":                 {withToken(admin, token), http.StatusOK},
		"current token":                {withToken(admin, tokenUntil(time.Now().Add(time.Hour))), http.StatusOK},
		"expired token":                {withToken(admin, tokenUntil(time.Now().Add(-time.Hour))), http.StatusUnauthorized},
		"wrong token":                  {withToken(admin, "guess"), http.StatusUnauthorized},
		"another server's token":       {withToken(admin, strangeToken), http.StatusUnauthorized},
		"current certificate":          {withPair(t, admin, pairFor(time.Hour)), http.StatusOK},
		"expired certificate":          {withPair(t, admin, pairFor(-time.Minute)), http.StatusUnauthorized},
		"another server's certificate": {withPair(t, admin, pki.Pair{Cert: stranger.CertData, Key: stranger.KeyData}), http.StatusUnauthorized},
		"none":                         {rest.AnonymousClientConfig(admin), http.StatusForbidden},
	} {
		if got, body := get(t, c.config, "/api"); got != c.want {
			t.Errorf("%s: got %d, want %d: %s", name, got, c.want, body)
		}
	}
	if got, _ := get(t, withToken(admin, token), "/api/v1/secrets"); got != http.StatusForbidden {
		t.Errorf("a ServiceAccount with no role gets %d for Secrets", got)
	}
}
