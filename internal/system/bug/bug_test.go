package bug_test

import (
	"errors"
	"io"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdkit/crdkit/internal/system/bug"
)

func recovered(f func()) (err error) {
	defer bug.Recover(&err)
	f()
	return nil
}

func TestPanicIsTracedToWhereItBegan(t *testing.T) {
	for name, test := range map[string]struct {
		panics func()
		ours   bool
	}{
		"our own":                    {func() { panic("boom") }, true},
		"a method that is missing":   {func() { _ = io.Closer(struct{ io.Closer }{}).Close() }, true},
		"in the standard library":    {func() { _ = strings.Repeat("x", -len(t.Name())) }, true},
		"in another project's code":  {func() { runtime.DeepCopyJSONValue(t) }, false},
		"there, and passed on by us": {func() { defer func() { panic(recover()) }(); runtime.DeepCopyJSONValue(t) }, false},
	} {
		crash, ok := errors.AsType[*bug.Error](recovered(test.panics))
		if !ok || crash.InCrdkit() != test.ours || !strings.Contains(crash.Error(), "Please report it") {
			t.Errorf("%s: got %v, want a bug with InCrdkit() = %t", name, crash, test.ours)
		}
	}
	if err := recovered(func() {}); err != nil {
		t.Errorf("got %v without a panic", err)
	}
}
