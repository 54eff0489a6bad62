// Package testkit holds the few helpers that tests share.
package testkit

import (
	"errors"
	"testing"
	"time"
)

// Check stops the tests at an error in setting one up.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// Must is Check for a call with a result.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}

// Eventually fails a test unless a condition comes to hold, by returning nil.
// Its patience is for a loaded machine, and says nothing about speed.
func Eventually(t testing.TB, what string, condition func() error) {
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
