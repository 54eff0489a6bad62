package logs

import (
	"bytes"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
)

// splitter sends Kubernetes' lines to a writer, and the program's own to standard
// error. Much of the server logs through klog's global functions and cannot be
// given a logger, so only the call stack tells who logged a line.
type splitter struct{ kubernetes io.Writer }

// These are prefixes of functions' full names.
var (
	// loggingCode logs on behalf of its caller.
	loggingCode = []string{"k8s.io/klog/", "github.com/go-logr/logr", "log.", "log/slog.", "k8s.io/apimachinery/pkg/util/runtime."}
	serverCode  = []string{"k8s.io/", "go.etcd.io/", "github.com/crdkit/crdkit/internal/", "github.com/crdkit/crdkit/server."}
)

func (s splitter) Write(line []byte) (int, error) {
	// After a fatal line, klog writes all stacks to the output of each severity.
	if bytes.HasPrefix(line, []byte("goroutine ")) || !isProgramLine(line) {
		return s.kubernetes.Write(line)
	}
	return os.Stderr.Write(line)
}

func isProgramLine(line []byte) bool {
	var callers [64]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])]) // from the caller of Write
	frame, more := frames.Next()
	for more && hasAnyPrefix(frame.Function, loggingCode) {
		frame, more = frames.Next()
	}
	if !hasAnyPrefix(frame.Function, serverCode) && frame.Function != "runtime.goexit" {
		return true
	}
	// client-go works for both sides, but only the program uses controller-runtime.
	// Its informers have goroutines of their own, and are known by their logger's name.
	for more {
		if frame, more = frames.Next(); strings.HasPrefix(frame.Function, "sigs.k8s.io/controller-runtime/") {
			return true
		}
	}
	return bytes.Contains(line, []byte(` logger="controller-runtime`))
}

func hasAnyPrefix(name string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}
