package server_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"github.com/crdkit/crdkit/internal/controlplane/pki"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
)

func freeURL(t *testing.T, scheme string) []url.URL {
	return []url.URL{{Scheme: scheme, Host: FreeAddress(t).String()}}
}

// startCluster runs three etcd members that want client certificates.
func startCluster(t *testing.T) (access server.Etcd, stopLeader func()) {
	folder := t.TempDir()
	file := func(name string, content []byte) string {
		Check(t, os.WriteFile(filepath.Join(folder, name), content, 0o600))
		return filepath.Join(folder, name)
	}
	authority := Must(pki.NewAuthority("etcd", pki.Decade))(t)
	serving, client := Must(authority.Serving([]string{"127.0.0.1"}, pki.Decade))(t), Must(authority.Client("crdkit", nil, pki.Decade))(t)
	access = server.Etcd{CAFile: file("ca.crt", authority.Cert), CertFile: file("client.crt", client.Cert), KeyFile: file("client.key", client.Key)}

	var configs []*embed.Config
	var peers []string
	for i := range 3 {
		config := embed.NewConfig()
		config.Name, config.Dir, config.UnsafeNoFsync = fmt.Sprint("member", i), t.TempDir(), true
		config.ListenPeerUrls, config.ListenClientUrls = freeURL(t, "http"), freeURL(t, "https")
		config.AdvertisePeerUrls, config.AdvertiseClientUrls = config.ListenPeerUrls, config.ListenClientUrls
		config.ClientTLSInfo = transport.TLSInfo{TrustedCAFile: access.CAFile, ClientCertAuth: true, CertFile: file("serving.crt", serving.Cert), KeyFile: file("serving.key", serving.Key)}
		config.EnableGRPCGateway, config.ZapLoggerBuilder = false, embed.NewZapLoggerBuilder(zap.NewNop())
		configs, peers = append(configs, config), append(peers, config.Name+"="+config.ListenPeerUrls[0].String())
		access.URLs = append(access.URLs, config.ListenClientUrls[0].String())
	}
	members := map[*embed.Etcd]func(){}
	for _, config := range configs {
		config.InitialCluster = strings.Join(peers, ",")
		member := Must(embed.StartEtcd(config))(t)
		members[member] = sync.OnceFunc(func() {
			member.Server.HardStop() // with no handing over of leadership
			member.Close()
		})
		t.Cleanup(members[member])
	}
	return access, func() {
		for member, stop := range members {
			if member.Server.Leader() == member.Server.MemberID() {
				stop()
				return
			}
		}
		t.Fatal("etcd has no leader")
	}
}

func TestReplicasSurviveTheLossOfOneAndOfAMember(t *testing.T) {
	access, stopLeader := startCluster(t)
	doomed := spawn(t, server.Options{Etcd: access, CRDs: []string{noteCRD}})
	Eventually(t, "the first replica leads", func() error {
		_, err := kubernetes.NewForConfigOrDie(doomed.config).CoordinationV1().Leases("kube-system").Get(t.Context(), "crdkit-controllers", metav1.GetOptions{})
		return err
	})
	// Replicas share their keys, so the first one's credentials work on the second.
	survivor := rest.CopyConfig(doomed.config)
	survivor.Host = spawn(t, server.Options{Etcd: access}).config.Host
	client := notes(survivor, "default")

	var seen sync.Map
	watcher := Must(watchtools.NewRetryWatcherWithContext(t.Context(), Must(client.List(t.Context(), metav1.ListOptions{}))(t).GetResourceVersion(), &cache.ListWatch{
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
			return client.Watch(ctx, options)
		},
	}))(t)
	go func() {
		for event := range watcher.ResultChan() {
			if object, ok := event.Object.(metav1.Object); ok {
				seen.Store(object.GetName(), nil)
			}
		}
	}()
	var w writers
	stop := w.run(t, notes(doomed.config, "default"), client)
	w.await(t, 100)
	doomed.kill()
	w.await(t, 100)
	stopLeader()
	w.await(t, 100)
	stop()

	w.verify(t, client)
	for name := range w.acknowledged.Range {
		Eventually(t, fmt.Sprint("the watch shows ", name), func() error {
			_, ok := seen.Load(name)
			return Holds(ok)
		})
	}
	// Only a new leader can do this.
	collectsChildOf(t, survivor, Must(client.Create(t.Context(), note("owner", ""), metav1.CreateOptions{}))(t))
}
