package main

import (
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	v1 "github.com/crdkit/crdkit/examples/featureflag/api/v1"
)

// flagStore holds one namespace's flags in memory, by name.
type flagStore struct {
	cache.Store
	// listed stays true through an outage. All replicas lose the API server
	// together, and the last known flags serve callers better than no answer.
	listed atomic.Bool
}

func newFlagStore() *flagStore {
	return &flagStore{Store: cache.NewStore(func(object any) (string, error) {
		name, err := cache.ObjectToName(object)
		return name.Name, err
	})}
}

// Replace is how a reflector delivers a whole list.
func (s *flagStore) Replace(flags []any, resourceVersion string) error {
	if err := s.Store.Replace(flags, resourceVersion); err != nil {
		return err
	}
	s.listed.Store(true)
	return nil
}

// find returns nil if there is no such flag.
func (s *flagStore) find(name string) *v1.FeatureFlag {
	object, _, _ := s.GetByKey(name) // a store in memory never fails
	flag, _ := object.(*v1.FeatureFlag)
	return flag
}

// newReflector keeps a store current by listing and watching. An informer would
// do too, but its pause between attempts grows to a minute and cannot be set.
func newReflector(config *rest.Config, namespace string, store *flagStore) (*cache.Reflector, error) {
	scheme := runtime.NewScheme()
	v1.Register(scheme)
	// This client needs no discovery, so it can be made before the CRD exists.
	config = rest.CopyConfig(config)
	config.APIPath, config.GroupVersion = "/apis", &v1.GroupVersion
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	client, err := rest.RESTClientFor(config)
	if err != nil {
		return nil, err
	}
	source := cache.NewListWatchFromClient(singleAttempt{client}, "featureflags", namespace, fields.Everything())
	return cache.NewReflectorWithOptions(source, &v1.FeatureFlag{}, store, cache.ReflectorOptions{
		Name:    "featureflags",
		Backoff: &wait.Backoff{Duration: 100 * time.Millisecond, Factor: 2, Steps: 10, Cap: time.Second, Jitter: 0.5},
	}), nil
}

// singleAttempt leaves retries to the reflector. The client's own would wait for
// as long as a starting server asks, which is seconds more than it needs.
type singleAttempt struct{ client *rest.RESTClient }

func (s singleAttempt) Get() *rest.Request { return s.client.Get().MaxRetries(0) }
