package remote

import (
	"fmt"

	"github.com/crdkit/crdkit/internal/text/spelling"
)

// markedError is a sentinel to errors.Is, and a whole sentence to the user.
type markedError struct {
	message string
	mark    error
}

func (e markedError) Error() string { return e.message }
func (e markedError) Unwrap() error { return e.mark }

func notFound(format string, args ...any) error {
	return markedError{fmt.Sprintf(format, args...), ErrNotFound}
}

func refused(format string, args ...any) error {
	return markedError{fmt.Sprintf(format, args...), ErrRefused}
}

// didYouMean is the end of a message, or empty.
func didYouMean(typed string, names []string) string {
	if hint := spelling.Hint(typed, names); hint != "" {
		return "; " + hint
	}
	return ""
}
