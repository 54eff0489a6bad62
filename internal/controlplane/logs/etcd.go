package logs

import (
	"net/url"

	"go.etcd.io/etcd/client/pkg/v3/logutil"
	"go.uber.org/zap"
	"k8s.io/klog/v2"
)

// Upstream builds its etcd client's logger from this default as its package is
// initialized, and has no way to change it later. Go runs this first, since it goes
// by import path among the packages whose imports are ready.
func init() {
	if zap.RegisterSink("klog", func(*url.URL) (zap.Sink, error) { return toKlog{}, nil }) == nil {
		logutil.DefaultZapLoggerConfig.OutputPaths = []string{"klog:"}
	}
}

type toKlog struct{}

func (toKlog) Write(line []byte) (int, error) {
	klog.Warning(string(line))
	return len(line), nil
}

func (toKlog) Sync() error  { return nil }
func (toKlog) Close() error { return nil }
