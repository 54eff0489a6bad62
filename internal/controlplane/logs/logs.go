// Package logs redirects klog, which is all of Kubernetes' logging and is global
// to the process.
package logs

import (
	"flag"
	"io"
	"sync"

	"k8s.io/klog/v2"
)

var (
	mu sync.Mutex
	// redirected is set once this package has set klog's output.
	redirected bool
	// shared is set if the program's own lines are kept apart from Kubernetes'.
	shared bool
)

// To sends all that is logged through klog to w from now on. With nil it goes
// nowhere, unless an earlier call set a writer. Fatal messages
// still reach standard error, and a logger set with
// klog.SetLogger stays.
func To(w io.Writer) {
	mu.Lock()
	defer mu.Unlock()
	send(w)
}

// KubernetesTo is To for a library in somebody else's program: what that program
// logs through klog still reaches standard error. If it has already sent klog's
// output elsewhere, only a w that is not nil changes that.
func KubernetesTo(w io.Writer) {
	mu.Lock()
	defer mu.Unlock()
	if !redirected {
		shared = klogFlags().Lookup("logtostderr").Value.String() == "true"
		if !shared && w == nil {
			return
		}
	}
	send(w)
}

func send(w io.Writer) {
	if w == nil {
		if redirected {
			return
		}
		w = io.Discard
	}
	klog.SetOutput(w)
	if shared {
		// Not FATAL, which klog itself writes to standard error.
		for _, severity := range []string{"INFO", "WARNING", "ERROR"} {
			klog.SetOutputBySeverity(severity, splitter{kubernetes: w})
		}
	}
	if !redirected {
		redirected = true
		flags := klogFlags()
		_ = flags.Set("one_output", "true")
		_ = flags.Set("stderrthreshold", "FATAL")
		klog.LogToStderr(false)
	}
}

func klogFlags() *flag.FlagSet {
	flags := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(flags)
	return flags
}
