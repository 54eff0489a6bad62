package dryrun

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/builder3"
	"k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// BuiltInKinds maps each built-in kind that the release serves to the name of its OpenAPI model.
func (s *Server) BuiltInKinds() (map[schema.GroupVersionKind]string, error) {
	names := map[schema.GroupVersionKind]string{}
	for group, load := range s.builtIn {
		served, err := load()
		if err != nil {
			return nil, fmt.Errorf("preparing API group %q: %w", group, err)
		}
		for kind, resource := range served {
			if codec, ok := resource.codec.(typedCodec); ok {
				names[kind] = util.GetCanonicalTypeName(codec.sample)
			}
		}
	}
	return names, nil
}

// Models returns the named OpenAPI models and all that they refer to. They are shared: do not change them.
func (*Server) Models(names ...string) (map[string]*spec.Schema, error) {
	building.Lock()
	defer building.Unlock()
	return builder3.BuildOpenAPIDefinitionsForResources(openAPIConfig(), names...)
}
