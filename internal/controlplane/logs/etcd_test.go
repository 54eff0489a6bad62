package logs_test

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"

	"github.com/crdkit/crdkit/internal/controlplane/etcd"
	"github.com/crdkit/crdkit/internal/controlplane/logs"
	. "github.com/crdkit/crdkit/internal/testkit"
)

// A request that a shutdown cuts short must not end up on standard error.
func TestCapturesTheLogOfUpstreamsEtcdClient(t *testing.T) {
	log := Must(os.Create(filepath.Join(t.TempDir(), "log")))(t)
	logs.To(log)
	at := url.URL{Scheme: "http", Host: FreeAddress(t).String()}
	defer Must(etcd.Start(t.Context(), etcd.Options{Folder: t.TempDir(), Listen: []url.URL{at}}))(t).Close()
	prober := Must(factory.CreateProber(storagebackend.Config{Transport: storagebackend.TransportConfig{ServerList: []string{at.String()}}}))(t)
	defer func() { Check(t, prober.Close()) }()

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if prober.Probe(cancelled) == nil {
		t.Fatal("a cancelled request went through")
	}
	if text := string(Must(os.ReadFile(log.Name()))(t)); !strings.Contains(text, `"logger":"etcd-client"`) {
		t.Errorf("the log holds %q, want the client's warning", text)
	}
}
