// Package lazyregexp is for package-level regular expressions. Compiling them all at the start would slow down every short run.
package lazyregexp

import (
	"regexp"
	"sync"
	"testing"
)

// New returns a function that compiles an expression on its first call. In a test, a bad one panics at once.
func New(expression string) func() *regexp.Regexp {
	compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
	if testing.Testing() {
		compiled()
	}
	return compiled
}
