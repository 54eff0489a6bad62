// Package bug turns a panic into an error that asks the user to report it, so
// that a bug in crdkit is never blamed on the user's input.
package bug

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
)

const module = "github.com/crdkit/crdkit/"

// Error is a recovered panic.
type Error struct {
	Value any
	// stack has the function that panicked first, and its callers after it.
	stack []runtime.Frame
}

// Recover stores a panic in err. It must be deferred directly.
func Recover(err *error) {
	if value := recover(); value != nil {
		*err = FromPanic(value)
	}
}

// FromPanic must be called by the deferred function that recovered the value,
// while the stack of the panic is still there.
func FromPanic(value any) *Error {
	callers := make([]uintptr, 64)
	frames := runtime.CallersFrames(callers[:runtime.Callers(0, callers)])
	e := &Error{Value: value}
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); frame.Function == "runtime.gopanic" {
			e.stack = nil // a panic that was passed on has the original beneath it
		} else if !strings.HasPrefix(frame.Function, "runtime.") {
			e.stack = append(e.stack, frame)
		}
	}
	return e
}

// RaisedIn reports whether the panic began in a package with one of the prefixes.
// The standard library only panics on behalf of its caller, so it is passed over.
func (e *Error) RaisedIn(prefixes ...string) bool {
	for _, frame := range e.stack {
		if host, _, ok := strings.Cut(frame.Function, "/"); ok && strings.Contains(host, ".") {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(frame.Function, prefix) })
		}
	}
	return false
}

// InCrdkit reports whether the panic began in crdkit's own code.
func (e *Error) InCrdkit() bool { return e.RaisedIn(module) }

func (e *Error) Error() string {
	lines := []string{
		fmt.Sprintf("internal error: %v", e.Value),
		"This is a bug in crdkit, not in your input. Please report it at https://" + module + "issues with these lines:",
	}
	for _, frame := range e.stack[:min(len(e.stack), 12)] {
		lines = append(lines, fmt.Sprintf("at %s:%d", frame.Function, frame.Line))
	}
	return strings.Join(lines, "\n")
}
