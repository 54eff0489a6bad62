package operator

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"

	admissionv1 "k8s.io/api/admissionregistration/v1"
)

// Endpoint is how the API server reaches an operator's webhooks.
//
// In a cluster, set Service and Namespace. Anything else is for local development,
// and its registration is removed at shutdown. The zero value is a free loopback port,
// which suits an API server on the same machine, such as crdkit serve.
type Endpoint struct {
	// Service and Namespace name the Service in front of the operator's Pods.
	Service, Namespace string
	// ServicePort is the Service's port. The default is 443.
	ServicePort int32

	// URL is an https address that leads to Listen, such as a development tunnel's.
	URL string
	// PublicTLS says that the tunnel answers URL with a publicly trusted
	// certificate of its own, and forwards plain HTTP.
	PublicTLS bool

	// Listen is the host:port to serve on. The default is :9443 behind a Service,
	// 127.0.0.1:9443 behind a URL, and else a free port of 127.0.0.1.
	Listen string
}

// endpoint is an Endpoint that is listening.
type endpoint struct {
	Endpoint
	listener net.Listener
	// base is nil behind a Service.
	base *url.URL
}

func (e Endpoint) open() (opened endpoint, err error) {
	opened.Endpoint = e
	listen := "127.0.0.1:0"
	switch {
	case e.Service != "" && (e.Namespace == "" || e.URL != ""):
		return opened, errors.New("an Endpoint with a Service needs its Namespace, and no URL")
	case e.PublicTLS && e.URL == "":
		return opened, errors.New("an Endpoint with PublicTLS needs a URL")
	case e.Service != "":
		listen = ":9443"
	case e.URL != "":
		if opened.base, err = url.Parse(e.URL); err != nil || opened.base.Scheme != "https" || opened.base.Host == "" {
			return opened, fmt.Errorf("the Endpoint's URL %q is not an https address", e.URL)
		}
		listen = "127.0.0.1:9443"
	}
	if opened.listener, err = net.Listen("tcp", cmp.Or(e.Listen, listen)); err != nil {
		return opened, err
	}
	if e.Service == "" && e.URL == "" {
		address := *opened.listener.Addr().(*net.TCPAddr)
		if address.IP.IsUnspecified() {
			address.IP = net.IPv4(127, 0, 0, 1)
		}
		opened.base = &url.URL{Scheme: "https", Host: address.String()}
	}
	return opened, nil
}

func (e endpoint) local() bool { return e.base != nil }

// host is the name that the API server expects in the certificate.
func (e endpoint) host() string {
	if e.local() {
		return e.base.Hostname()
	}
	return e.Service + "." + e.Namespace + ".svc"
}

func (e endpoint) clientConfig(path string, bundle []byte) admissionv1.WebhookClientConfig {
	if e.local() {
		return admissionv1.WebhookClientConfig{URL: new(e.base.JoinPath(path).String()), CABundle: bundle}
	}
	return admissionv1.WebhookClientConfig{
		Service:  &admissionv1.ServiceReference{Namespace: e.Namespace, Name: e.Service, Path: &path, Port: new(cmp.Or(e.ServicePort, 443))},
		CABundle: bundle,
	}
}
