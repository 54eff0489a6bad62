package remote

import (
	"net/url"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
	"github.com/crdkit/crdkit/internal/workspace/fetch"
)

var (
	// scpAddress is git's short form for ssh. No part of it can be taken for an option, a helper or a drive.
	scpAddress = lazyregexp.New(`^(?:\w[\w.-]*@)?(\w[\w.-]+:[\w~/.][\w~/.+@ -]*)$`)
	hostOrUser = lazyregexp.New(`^[\w:][\w.:@+-]*$`)
)

// parseURL passes only the URL of a server, with one of some schemes.
func parseURL(address string, schemes ...string) (*url.URL, error) {
	u, err := url.Parse(address)
	switch {
	case err != nil:
		return nil, refused("its address is malformed") // the cause may quote a password
	case !slices.Contains(schemes, u.Scheme) || !hostOrUser().MatchString(u.Hostname()):
		return nil, refused("its address %q is not an %s URL", shown(address), strings.Join(schemes, " or "))
	}
	if fetch.RefusePlainHTTP(u) != nil {
		return nil, refused("%s uses plain http, which is allowed only to this machine", fetch.RedactURL(u))
	}
	return u, nil
}

func parseHTTP(address string) (*url.URL, error) { return parseURL(address, "https", "http") }

// gitAddress returns the address to give git.
func gitAddress(address string) (string, error) {
	if scpAddress().MatchString(address) && !strings.Contains(address, "://") && !strings.HasPrefix(strings.ToLower(address), "file:") {
		return address, nil
	}
	u, err := parseURL(strings.TrimPrefix(address, "git+"), "https", "http", "ssh")
	if err != nil {
		return "", err
	}
	if user := u.User.Username(); u.Scheme == "ssh" && user != "" && !hostOrUser().MatchString(user) {
		return "", refused("its address is malformed")
	}
	return u.String(), nil
}

// shown is an address without the parts that may hold credentials.
func shown(address string) string {
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		return strings.TrimSuffix(fetch.RedactURL(u), "/")
	}
	address, _, _ = strings.Cut(address[strings.LastIndex(address, "@")+1:], "?")
	return address
}
