package fetch

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
)

const maxRedirects = 10

var (
	errTooManyRedirects = errors.New("too many redirects")
	errPlainHTTP        = errors.New("plain http is allowed only to this machine: use https")
)

// IsLoopback reports whether a URL names this machine.
func IsLoopback(u *url.URL) bool {
	return strings.EqualFold(u.Hostname(), "localhost") || net.ParseIP(u.Hostname()).IsLoopback()
}

// RefusePlainHTTP returns an error for an unencrypted URL of another machine.
// A Client leaves this check of the first URL to its caller.
func RefusePlainHTTP(u *url.URL) error {
	if strings.TrimPrefix(u.Scheme, "git+") == "http" && !IsLoopback(u) {
		return errPlainHTTP
	}
	return nil
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	if len(earlier) > maxRedirects {
		return errTooManyRedirects
	}
	first := earlier[0].URL
	next.Header.Del("Referer") // it would show the next host a token in the query
	if next.URL.Host != first.Host {
		next.Header.Del("Authorization") // Go would pass it on to a subdomain or another port
	}
	// A caller that began with plain http to another machine has nothing more to lose.
	if err := RefusePlainHTTP(next.URL); err != nil && RefusePlainHTTP(first) == nil {
		return fmt.Errorf("redirected to %s: %w", next.URL.Host, err)
	}
	return nil
}
