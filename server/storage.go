package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	"k8s.io/apiserver/pkg/server/egressselector"
	"k8s.io/apiserver/pkg/storage/storagebackend"

	"github.com/crdkit/crdkit/internal/controlplane/apiserver"
	"github.com/crdkit/crdkit/internal/controlplane/datadir"
	"github.com/crdkit/crdkit/internal/controlplane/etcd"
)

// storage is where a server keeps things: an etcd of its own, in a temporary or
// a data folder, or a cluster that it shares.
type storage struct {
	transport storagebackend.TransportConfig
	// member is nil for a shared cluster.
	member *etcd.Member
	// folder is nil unless the server is durable.
	folder *datadir.Folder
}

const etcdTimeout = 10 * time.Second

func (s *Server) openStorage(ctx context.Context, options Options, scratch string) (store storage, err error) {
	if cluster := options.Etcd; len(cluster.URLs) > 0 {
		if options.DataDir != "" {
			return store, errors.New("a server keeps its data in a folder or in an etcd cluster, not in both")
		}
		store.transport = storagebackend.TransportConfig{ServerList: cluster.URLs, TrustedCAFile: cluster.CAFile, CertFile: cluster.CertFile, KeyFile: cluster.KeyFile}
		return store, nil
	} else if cluster.CAFile+cluster.CertFile+cluster.KeyFile != "" {
		return store, errors.New("TLS files for etcd were given without its URLs")
	}
	embedded := etcd.Options{Folder: filepath.Join(scratch, "etcd")}
	if options.DataDir != "" {
		if store.folder, err = datadir.Open(options.DataDir); err != nil {
			return store, err
		}
		s.onClose(store.folder.Close)
		if err := checkKeys(store.folder); err != nil {
			return store, fmt.Errorf("data folder %s: %w", options.DataDir, err)
		}
		embedded = etcd.Options{Folder: store.folder.Path("etcd"), Durable: true, MustExist: store.folder.Has(keysName), CheckValue: apiserver.CheckStored}
	}
	if store.member, err = etcd.Start(ctx, embedded); err != nil {
		return store, err
	}
	failure := func() error { return fmt.Errorf("storage failed: %w", store.member.Err()) }
	s.onClose(func() error {
		store.member.Close()
		if err := store.member.Err(); err != nil && !errors.Is(context.Cause(s.ended), err) {
			return failure() // it came during Close
		}
		return nil
	})
	s.failOn(store.member.Failed(), failure)
	// A few parts of upstream always dial etcd. They get an in-memory pipe, so that no port
	// gives access to the data. The name only tells servers apart.
	store.transport = storagebackend.TransportConfig{
		ServerList:   []string{"http://" + strings.ToLower(rand.Text()) + ".invalid:2379"},
		EgressLookup: func(egressselector.NetworkContext) (utilnet.DialFunc, error) { return store.member.Dial, nil },
	}
	return store, nil
}

// readOrCreate returns what is stored under a name, after storing initial if nothing was.
func (s storage) readOrCreate(ctx context.Context, name string, initial []byte) ([]byte, error) {
	switch {
	case s.folder != nil:
		return s.folder.ReadOrCreate(name, initial)
	case s.member != nil:
		return initial, nil
	}
	kept, err := s.readOrCreateInEtcd(ctx, "/crdkit/"+name, initial)
	if err != nil {
		return nil, fmt.Errorf("cannot reach etcd at %s: %w", strings.Join(s.transport.ServerList, ","), err)
	}
	return kept, nil
}

func (s storage) readOrCreateInEtcd(ctx context.Context, key string, initial []byte) ([]byte, error) {
	client, err := etcd.Connect(s.transport)
	if err != nil {
		return nil, err
	}
	defer func() { _ = client.Close() }()
	ctx, cancel := context.WithTimeout(ctx, etcdTimeout)
	defer cancel()
	response, err := client.Txn(ctx).
		If(clientv3.Compare(clientv3.CreateRevision(key), "=", 0)).
		Then(clientv3.OpPut(key, string(initial))).
		Else(clientv3.OpGet(key)).
		Commit()
	if err != nil || response.Succeeded {
		return initial, err
	}
	return response.Responses[0].GetResponseRange().Kvs[0].Value, nil
}
