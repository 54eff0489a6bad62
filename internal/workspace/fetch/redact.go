package fetch

import (
	"net/url"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

var (
	urlUser  = lazyregexp.New(`(://)[^/\s]*@`)
	urlQuery = lazyregexp.New(`(://[^\s?]*)\?[^\s"']*[^\s"':]`)
)

// RedactURL leaves out the user, the password and the query, which may hold tokens.
func RedactURL(u *url.URL) string {
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
}

// Redact leaves the same parts out of every URL in an error's message. It works on
// text because git, helm and commands repeat URLs too.
func Redact(err error) error {
	if err == nil {
		return nil
	}
	return redactedError{err}
}

type redactedError struct{ err error }

func (e redactedError) Error() string {
	return urlQuery().ReplaceAllString(urlUser().ReplaceAllString(e.err.Error(), "$1"), "$1")
}

func (e redactedError) Unwrap() error { return e.err }
