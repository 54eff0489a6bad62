package dryrun

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/kube-openapi/pkg/builder3"
	"k8s.io/kube-openapi/pkg/util"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// BuiltInKinds maps each built-in kind that the release serves to the name of its OpenAPI model.
func (s *Server) BuiltInKinds() (map[schema.GroupVersionKind]string, error) {
	names := map[schema.GroupVersionKind]string{}
	for _, load := range s.groups {
		group, err := load()
		if err != nil {
			return nil, err
		}
		for kind, endpoint := range group.kinds {
			if codec, ok := endpoint.codec.(typedCodec); ok {
				names[kind] = util.GetCanonicalTypeName(codec.sample)
			}
		}
	}
	return names, nil
}

// APIVersions lists each built-in group/version and group/version/Kind in discovery,
// sorted. Helm's install gives a chart the same list as .Capabilities.APIVersions.
func (s *Server) APIVersions(ctx context.Context) ([]string, error) {
	var all []string
	for _, load := range s.groups {
		group, err := load()
		if err != nil {
			return nil, err
		}
		all = append(all, group.discovery...)
	}
	slices.Sort(all)
	return slices.Compact(all), ctx.Err()
}

// Models returns the named OpenAPI models and all that they refer to. They are shared: do not change them.
func (*Server) Models(names ...string) (map[string]*spec.Schema, error) {
	modelsMutex.Lock()
	defer modelsMutex.Unlock()
	return builder3.BuildOpenAPIDefinitionsForResources(openAPIConfig(), names...)
}
