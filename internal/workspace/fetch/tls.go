package fetch

import (
	"crypto/tls"
	"net/http"
)

// HostTLS is the TLS settings of one host, with its port if its URLs have one.
type HostTLS struct {
	Host   string
	Config *tls.Config
}

// splitTransport keeps a host's client certificate, and its trust, from the hosts that it redirects to.
type splitTransport struct {
	host        string
	own, others *http.Transport
}

func withHostTLS(others *http.Transport, settings HostTLS) splitTransport {
	own := others.Clone()
	own.TLSClientConfig = settings.Config
	return splitTransport{settings.Host, own, others}
}

func (t splitTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Host == t.host {
		return t.own.RoundTrip(request)
	}
	return t.others.RoundTrip(request)
}

func (t splitTransport) CloseIdleConnections() {
	t.own.CloseIdleConnections()
	t.others.CloseIdleConnections()
}
