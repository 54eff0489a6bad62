package apiserver

import (
	"context"
	"fmt"
	"net/http"
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	extensionsserver "k8s.io/apiextensions-apiserver/pkg/apiserver"
	extensionsclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	extensionsinformers "k8s.io/apiextensions-apiserver/pkg/client/informers/externalversions"
	crdinformers "k8s.io/apiextensions-apiserver/pkg/client/informers/externalversions/apiextensions/v1"
	crdlisters "k8s.io/apiextensions-apiserver/pkg/client/listers/apiextensions/v1"
	crdopenapiv2 "k8s.io/apiextensions-apiserver/pkg/controller/openapi"
	crdopenapiv3 "k8s.io/apiextensions-apiserver/pkg/controller/openapiv3"
	"k8s.io/apimachinery/pkg/labels"
	openapinamer "k8s.io/apiserver/pkg/endpoints/openapi"
	genericserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/mux"
	"k8s.io/apiserver/pkg/server/routes"
	openapiutil "k8s.io/apiserver/pkg/util/openapi"
	aggregatorscheme "k8s.io/kube-aggregator/pkg/apiserver/scheme"
	aggregatorv2 "k8s.io/kube-aggregator/pkg/controllers/openapi/aggregator"
	aggregatorv3 "k8s.io/kube-aggregator/pkg/controllers/openapiv3/aggregator"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	generatedopenapi "k8s.io/kubernetes/pkg/generated/openapi"
)

// openAPIConfigs returns one server's configurations of OpenAPI v2 and v3.
type openAPIConfigs func() (*common.Config, *common.OpenAPIV3Config)

func newOpenAPIConfigs() (*common.Config, *common.OpenAPIV3Config) {
	definitions := openapiutil.GetOpenAPIDefinitionsWithoutDisabledFeatures(generatedopenapi.GetOpenAPIDefinitions)
	namer := openapinamer.NewDefinitionNamer(legacyscheme.Scheme, extensionsserver.Scheme, aggregatorscheme.Scheme)
	v2, v3 := genericserver.DefaultOpenAPIConfig(definitions, namer), genericserver.DefaultOpenAPIV3Config(definitions, namer)
	v2.Info.Title, v3.Info.Title = "Kubernetes", "Kubernetes"
	return v2, v3
}

// lazyOpenAPI builds the OpenAPI documents as upstream's PrepareRun does, but on
// the first request: they take half a second, and most clients never ask.
type lazyOpenAPI struct {
	config                  genericserver.Config
	front, kube, extensions *genericserver.GenericAPIServer
	running                 context.Context
	crds                    func() (crdinformers.CustomResourceDefinitionInformer, error)
}

func serveOpenAPIOnDemand(front *genericserver.GenericAPIServer, config genericserver.Config) {
	running, stop := context.WithCancel(context.Background())
	front.RegisterDestroyFunc(stop)
	// Free 6 MB of definitions, and the closure that also refers to them. buildV3 makes them again.
	config.OpenAPIV3Config.Definitions, config.OpenAPIV3Config.GetOperationIDAndTagsFromRoute = nil, nil
	d := &lazyOpenAPI{config: config, front: front, kube: delegate(front), extensions: delegate(delegate(front)), running: running}
	d.crds = sync.OnceValues(d.watchCRDs)
	v2, v3 := onDemand(d.buildV2), onDemand(d.buildV3)
	front.Handler.NonGoRestfulMux.Handle("/openapi/v2", v2)
	front.Handler.NonGoRestfulMux.Handle("/openapi/v3", v3)
	front.Handler.NonGoRestfulMux.HandlePrefix("/openapi/v3/", v3)
}

func onDemand(build func() (http.Handler, error)) http.Handler {
	once := sync.OnceValues(build)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler, err := once()
		if err != nil {
			http.Error(w, fmt.Sprintf("building the OpenAPI documents: %v", err), http.StatusInternalServerError)
			return
		}
		handler.ServeHTTP(w, r)
	})
}

func (d *lazyOpenAPI) buildV2() (http.Handler, error) {
	install := routes.OpenAPI{Config: d.config.OpenAPIConfig}.InstallV2
	install(d.kube.Handler.GoRestfulContainer, d.kube.Handler.NonGoRestfulMux)
	service, static := install(d.extensions.Handler.GoRestfulContainer, d.extensions.Handler.NonGoRestfulMux)
	err := d.followCRDs(func(crds crdinformers.CustomResourceDefinitionInformer) {
		crdopenapiv2.NewController(crds).Run(static, service, d.running.Done())
	})
	if err != nil {
		return nil, err
	}
	paths, downloader := mux.NewPathRecorderMux("openapi-v2"), aggregatorv2.NewDownloader()
	_, err = aggregatorv2.BuildAndRegisterAggregator(&downloader, d.kube, d.front.Handler.GoRestfulContainer.RegisteredWebServices(), d.config.OpenAPIConfig, paths)
	return paths, err
}

func (d *lazyOpenAPI) buildV3() (http.Handler, error) {
	_, fresh := newOpenAPIConfigs()
	d.config.OpenAPIV3Config.Definitions = fresh.Definitions
	install := routes.OpenAPI{V3Config: d.config.OpenAPIV3Config}.InstallV3
	install(d.kube.Handler.GoRestfulContainer, d.kube.Handler.NonGoRestfulMux)
	service := install(d.extensions.Handler.GoRestfulContainer, d.extensions.Handler.NonGoRestfulMux)
	err := d.followCRDs(func(crds crdinformers.CustomResourceDefinitionInformer) {
		crdopenapiv3.NewController(crds).Run(service, d.running.Done())
	})
	if err != nil {
		return nil, err
	}
	paths := mux.NewPathRecorderMux("openapi-v3")
	merged, err := aggregatorv3.BuildAndRegisterAggregator(aggregatorv3.NewDownloader(), d.kube, d.front.Handler.GoRestfulContainer, d.config.OpenAPIV3Config, paths)
	if err != nil {
		return nil, err
	}
	// Upstream polls for new CRDs. This refreshes on each request instead.
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for _, name := range merged.GetAPIServiceNames() {
			_ = merged.UpdateAPIServiceSpec(name) // the last server of the chain has no documents
		}
		paths.ServeHTTP(w, r)
	}), nil
}

func (d *lazyOpenAPI) watchCRDs() (crdinformers.CustomResourceDefinitionInformer, error) {
	client, err := extensionsclient.NewForConfig(d.front.LoopbackClientConfig)
	if err != nil {
		return nil, err
	}
	factory := extensionsinformers.NewSharedInformerFactory(client, 0)
	crds := factory.Apiextensions().V1().CustomResourceDefinitions()
	synced := crds.Informer().HasSyncedChecker()
	factory.Start(d.running.Done())
	select {
	case <-synced.Done():
		return crds, nil
	case <-d.running.Done():
		return nil, d.running.Err()
	}
}

// followCRDs starts one of upstream's controllers that add CRDs to a document,
// and returns once it has added those that exist.
func (d *lazyOpenAPI) followCRDs(run func(crdinformers.CustomResourceDefinitionInformer)) error {
	crds, err := d.crds()
	if err != nil {
		return err
	}
	caughtUp, done := context.WithCancel(d.running)
	defer done()
	go run(observedCRDs{crds, done})
	if existing, _ := crds.Lister().List(labels.Everything()); len(existing) > 0 {
		select {
		case <-caughtUp.Done():
		case <-time.After(10 * time.Second): // the only CRD was deleted meanwhile
		}
	}
	return d.running.Err()
}

// observedCRDs tells when a controller first looks up a single CRD, which it
// does only after its pass over all of them.
type observedCRDs struct {
	crdinformers.CustomResourceDefinitionInformer
	onGet func()
}

func (o observedCRDs) Lister() crdlisters.CustomResourceDefinitionLister {
	return observedLister{o.CustomResourceDefinitionInformer.Lister(), o.onGet}
}

type observedLister struct {
	crdlisters.CustomResourceDefinitionLister
	onGet func()
}

func (o observedLister) Get(name string) (*apiextensionsv1.CustomResourceDefinition, error) {
	o.onGet()
	return o.CustomResourceDefinitionLister.Get(name)
}
