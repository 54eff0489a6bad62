package dryrun

import (
	"context"
	"io"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/registry/generic"
	"k8s.io/apiserver/pkg/storage"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"k8s.io/client-go/tools/cache"
)

// noStorage puts a requestStore where upstream's registries expect etcd.
var noStorage = generic.RESTOptions{
	ResourcePrefix: "dryrun",
	StorageConfig:  &storagebackend.ConfigForResource{Config: storagebackend.Config{Codec: noResponse{}}},
	Decorator: func(*storagebackend.ConfigForResource, string, func(runtime.Object) (string, error), func() runtime.Object, func() runtime.Object,
		storage.AttrFunc, storage.IndexerFuncs, *cache.Indexers,
	) (storage.Interface, factory.DestroyFunc, error) {
		return requestStore{}, func() {}, nil
	},
}

// requestStore holds only the live object of the write in a request's context, so
// requests cannot see each other. It has the methods that a dry run calls.
type requestStore struct{ storage.Interface }

func (requestStore) Versioner() storage.Versioner { return storage.APIObjectVersioner{} }
func (requestStore) ReadinessCheck() error        { return nil }

func (requestStore) Get(ctx context.Context, key string, options storage.GetOptions, into runtime.Object) error {
	if live := writeOf(ctx).live; live != nil && reflect.TypeOf(live) == reflect.TypeOf(into) {
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(live.DeepCopyObject()).Elem())
		return nil
	}
	if options.IgnoreNotFound {
		return runtime.SetZeroValue(into)
	}
	return storage.NewKeyNotFoundError(key, 0)
}

// noResponse is the codec with which a dry run copies the accepted object into
// the response. Nobody reads that, so it copies nothing.
type noResponse struct{}

func (noResponse) Identifier() runtime.Identifier         { return "no response" }
func (noResponse) Encode(runtime.Object, io.Writer) error { return nil }

func (noResponse) Decode(_ []byte, _ *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	return into, nil, nil
}
