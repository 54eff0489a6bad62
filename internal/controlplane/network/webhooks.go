package network

import (
	"context"
	"net"
	"net/http"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/util/webhook"
	"k8s.io/client-go/rest"
)

// WrapWebhookClients routes each request of a webhook's client. Before 1.37
// upstream resolves a Service only when it dials, so a pooled connection would
// outlive its Pod, and HTTPS_PROXY would get the call. It never resolves a webhook that has a url.
func (n *Network) WrapWebhookClients(next webhook.AuthenticationInfoResolver) webhook.AuthenticationInfoResolver {
	return &webhook.AuthenticationInfoResolverDelegator{
		ClientConfigForFunc: func(address string) (*rest.Config, error) {
			config, err := next.ClientConfigFor(address)
			if err != nil {
				return nil, err
			}
			host, portText, err := net.SplitHostPort(address)
			if err != nil {
				return nil, err
			}
			port, err := strconv.ParseInt(portText, 10, 32)
			if err != nil {
				return nil, err
			}
			if !net.ParseIP(host).IsGlobalUnicast() {
				return config, nil
			}
			config = withRouting(config, host, func(ctx context.Context) (string, error) { return n.routeHost(ctx, host, int32(port)) })
			if config.ServerName == "" {
				config.ServerName = host
			}
			return config, nil
		},
		ClientConfigForServiceFunc: func(name, namespace string, port int) (*rest.Config, error) {
			config, err := next.ClientConfigForService(name, namespace, port)
			if err != nil {
				return nil, err
			}
			if namespace == metav1.NamespaceDefault && name == "kubernetes" && port == 443 {
				return config, nil // the server itself
			}
			return withRouting(config, name+"."+namespace+".svc", func(context.Context) (string, error) {
				location, err := n.ResolveEndpoint(namespace, name, int32(port))
				if err != nil {
					return "", err
				}
				return location.Host, nil
			}), nil
		},
	}
}

// withRouting sends the requests for host to the address that route returns.
func withRouting(config *rest.Config, host string, route func(context.Context) (string, error)) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return routingTransport{next, host, route} })
	return config
}

type routingTransport struct {
	next  http.RoundTripper
	host  string
	route func(context.Context) (string, error)
}

func (t routingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Hostname() != t.host {
		return t.next.RoundTrip(request)
	}
	address, err := t.route(request.Context())
	if err != nil {
		return nil, err
	}
	routed := request.Clone(request.Context())
	routed.URL.Host = address
	return t.next.RoundTrip(routed)
}

func (t routingTransport) WrappedRoundTripper() http.RoundTripper { return t.next }
