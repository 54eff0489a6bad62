package crdsource

import "regexp"

var (
	urlUser  = regexp.MustCompile(`(://)[^/\s]*@`)
	urlQuery = regexp.MustCompile(`(://[^\s?]*)\?[^\s"']*[^\s"':]`)
)

// redactedError drops the user, password and query from every URL in a message.
// It works on text because git, helm and commands repeat URLs too.
type redactedError struct{ cause error }

func redact(err error) error {
	if err == nil {
		return nil
	}
	return redactedError{err}
}

func (e redactedError) Error() string {
	return urlQuery.ReplaceAllString(urlUser.ReplaceAllString(e.cause.Error(), "$1"), "$1")
}

func (e redactedError) Unwrap() error { return e.cause }
