// Package shell writes users' text into command lines that crdkit prints.
package shell

import (
	"strings"

	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

var plainWord = lazyregexp.New(`^[\w@%+=:,./-]+$`)

// Quote makes text one word of a POSIX shell.
func Quote(text string) string {
	if plainWord().MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
