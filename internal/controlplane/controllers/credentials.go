package controllers

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	"k8s.io/client-go/util/keyutil"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/certificates/approver"
	"k8s.io/kubernetes/pkg/controller/certificates/cleaner"
	"k8s.io/kubernetes/pkg/controller/certificates/rootcacertpublisher"
	"k8s.io/kubernetes/pkg/controller/certificates/signer"
	serviceaccountcontroller "k8s.io/kubernetes/pkg/controller/serviceaccount"
	"k8s.io/kubernetes/pkg/serviceaccount"

	"github.com/crdkit/crdkit/internal/system/tempdir"
)

// certificateLifetime is kube-controller-manager's default.
const certificateLifetime = 365 * 24 * time.Hour

// credentialControllers hand out certificates and tokens.
func (c *clients) credentialControllers(ctx context.Context, options Options) []builder {
	core, requests := c.informers.Core().V1(), c.informers.Certificates().V1().CertificateSigningRequests()
	forRequests := []builder{
		func() (controller, error) { return approver.NewCSRApprovingController(ctx, c.typed, requests), nil },
		func() (controller, error) {
			return cleaner.NewCSRCleanerController(c.typed.CertificatesV1().CertificateSigningRequests(), requests), nil
		},
	}
	if len(options.SigningKey) > 0 {
		forRequests = append(forRequests, func() (controller, error) { return c.newSigners(options) })
	}
	builders := []builder{
		c.onDemand(requests.Informer(), forRequests...),
		func() (controller, error) {
			return rootcacertpublisher.NewPublisher(core.ConfigMaps(), core.Namespaces(), c.typed, options.RootCA)
		},
	}
	if len(options.TokenKey) > 0 {
		builders = append(builders, func() (controller, error) { return c.newTokenController(ctx, options) })
	}
	return builders
}

// newSigners writes the authority to files, which are all that upstream's signers take.
func (c *clients) newSigners(options Options) (controller, error) {
	folder, err := tempdir.New()
	if err != nil {
		return nil, err
	}
	cert, key := filepath.Join(folder.Path, "ca.crt"), filepath.Join(folder.Path, "ca.key")
	if err := errors.Join(os.WriteFile(cert, options.SigningCert, 0o600), os.WriteFile(key, options.SigningKey, 0o600)); err != nil {
		return nil, errors.Join(err, folder.Remove())
	}
	return runFunc(func(ctx context.Context) {
		defer func() { _ = folder.Remove() }()
		var signers []builder
		for _, name := range []string{certificatesv1.KubeAPIServerClientSignerName, certificatesv1.KubeAPIServerClientKubeletSignerName, certificatesv1.KubeletServingSignerName} {
			signers = append(signers, func() (controller, error) {
				return signer.NewCSRSigningController(ctx, "csrsigning", name, c.typed, c.informers.Certificates().V1().CertificateSigningRequests(), cert, key, certificateLifetime)
			})
		}
		c.buildAndRun(ctx, signers, false)
	}), nil
}

// newTokenController fills Secrets of the type kubernetes.io/service-account-token.
func (c *clients) newTokenController(ctx context.Context, options Options) (controller, error) {
	key, err := keyutil.ParsePrivateKeyPEM(options.TokenKey)
	if err != nil {
		return nil, err
	}
	generator, err := serviceaccount.JWTTokenGenerator(serviceaccount.LegacyIssuer, key)
	if err != nil {
		return nil, err
	}
	core := c.informers.Core().V1()
	return serviceaccountcontroller.NewTokensController(klog.FromContext(ctx), core.ServiceAccounts(), core.Secrets(), c.typed,
		serviceaccountcontroller.TokensControllerOptions{TokenGenerator: generator, RootCA: options.RootCA})
}
