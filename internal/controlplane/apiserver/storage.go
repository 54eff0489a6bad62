package apiserver

import (
	"context"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"
	etcdkubernetes "go.etcd.io/etcd/client/v3/kubernetes"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/cacher"
	"k8s.io/apiserver/pkg/storage/etcd3"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/apiserver/pkg/storage/value/encrypt/identity"
	"k8s.io/client-go/tools/cache"
)

// stores creates upstream's etcd storage for every resource, over one shared client.
// Upstream would open a connection and fill a watch cache for each resource.
type stores struct {
	client *etcdkubernetes.Client

	mu   sync.Mutex
	open map[schema.GroupResource]*store
}

func newStores(client *clientv3.Client) *stores {
	wrapped := &etcdkubernetes.Client{Client: client}
	wrapped.Kubernetes = wrapped
	return &stores{client: wrapped, open: map[schema.GroupResource]*store{}}
}

type sharedClientOptions struct {
	generic.RESTOptionsGetter
	stores *stores
}

func (o sharedClientOptions) GetRESTOptions(resource schema.GroupResource, example runtime.Object) (generic.RESTOptions, error) {
	options, err := o.RESTOptionsGetter.GetRESTOptions(resource, example)
	options.Decorator, options.CountMetricPollPeriod = o.stores.create, 0
	return options, err
}

// create is a generic.StorageDecorator.
func (s *stores) create(config *storagebackend.ConfigForResource, prefix string, key func(runtime.Object) (string, error), newObject, newList func() runtime.Object,
	attributes storage.AttrFunc, triggers storage.IndexerFuncs, indexers *cache.Indexers,
) (storage.Interface, factory.DestroyFunc, error) {
	transformer := config.Transformer
	if transformer == nil {
		transformer = identity.NewEncryptCheckTransformer()
	}
	versioner := storage.APIObjectVersioner{}
	raw, err := etcd3.New(s.client, nil, config.Codec, newObject, newList, config.Prefix, prefix, config.GroupResource,
		transformer, config.LeaseManagerConfig, etcd3.NewDefaultDecoder(config.Codec, versioner), versioner)
	if err != nil {
		return nil, nil, err
	}
	alive, destroy := context.WithCancel(context.Background())
	created := &store{Interface: raw, prefix: prefix, alive: alive}
	created.cache.config = cacher.Config{
		Storage: raw, Versioner: versioner, Codec: config.Codec, GroupResource: config.GroupResource, ResourcePrefix: prefix,
		EventsHistoryWindow: config.EventsHistoryWindow, NewFunc: newObject, NewListFunc: newList,
		KeyFunc: key, GetAttrsFunc: attributes, IndexerFuncs: triggers, Indexers: indexers,
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[config.GroupResource] = created
	return created, sync.OnceFunc(func() {
		destroy()
		created.cache.stop()
		raw.Close()
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.open[config.GroupResource] == created {
			delete(s.open, config.GroupResource)
		}
	}), nil
}

// find returns nil for a resource that is not served.
func (s *stores) find(resource schema.GroupResource) *store {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open[resource]
}
