package etcd

import (
	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"k8s.io/apiserver/pkg/storage/storagebackend"
)

// Connect returns a client of an etcd in another process.
func Connect(to storagebackend.TransportConfig) (_ *clientv3.Client, err error) {
	config := clientv3.Config{Endpoints: to.ServerList, Logger: zap.NewNop()}
	if to.TrustedCAFile+to.CertFile+to.KeyFile != "" {
		files := transport.TLSInfo{TrustedCAFile: to.TrustedCAFile, CertFile: to.CertFile, KeyFile: to.KeyFile}
		if config.TLS, err = files.ClientConfig(); err != nil {
			return nil, err
		}
	}
	return clientv3.New(config)
}
