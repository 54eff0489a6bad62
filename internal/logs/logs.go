// Package logs steers klog, which is all of Kubernetes' logging and is global
// to the process.
package logs

import (
	"flag"
	"io"
	"sync"

	"k8s.io/klog/v2"
)

var quiet = sync.OnceFunc(func() {
	flags := flag.NewFlagSet("klog", flag.ContinueOnError)
	klog.InitFlags(flags)
	for name, value := range map[string]string{"logtostderr": "false", "one_output": "true", "stderrthreshold": "FATAL"} {
		_ = flags.Set(name, value)
	}
	klog.SetOutput(io.Discard)
})

// To sends Kubernetes' logs to w from now on. With nil they go nowhere, unless
// an earlier call gave them a place. The last words of a process that upstream
// ends still reach standard error, and a logger set with klog.SetLogger stays.
func To(w io.Writer) {
	quiet()
	if w != nil {
		klog.SetOutput(w)
	}
}
