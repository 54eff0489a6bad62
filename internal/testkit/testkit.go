// Package testkit holds the few helpers that tests share.
package testkit

import (
	"errors"
	"time"
)

// T is the part of a test that the helpers need. *testing.T and *rapid.T both
// have it. As with Fatalf itself, only the test's own goroutine may use a helper.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Check fails the test if there is an error.
func Check(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// Must is Check for a call with a result: Must(os.Open(path))(t). The test comes
// last because Go passes on two results only if they are the sole arguments.
func Must[V any](value V, err error) func(T) V {
	return func(t T) V {
		t.Helper()
		Check(t, err)
		return value
	}
}

// Eventually fails a test unless a condition comes to hold, by returning nil.
// Its patience is for a loaded machine, and says nothing about speed.
func Eventually(t T, what string, condition func() error) {
	t.Helper()
	deadline := time.Now().Add(time.Minute)
	for err := condition(); err != nil; err = condition() {
		if time.Now().After(deadline) {
			t.Fatalf("waiting until %s: %v", what, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// Holds turns a plain condition into one for Eventually.
func Holds(condition bool) error {
	if condition {
		return nil
	}
	return errNotYet
}

var errNotYet = errors.New("it is not so")
