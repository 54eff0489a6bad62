// Package dryrun answers dry-run writes as a fresh kube-apiserver would, with
// no server, network or etcd.
//
// Upstream's REST storage, strategies and admission plugins make every
// decision. This package stands in only for the glue that upstream does not
// export, the HTTP handlers and the CRD handler, and its tests hold it against
// a stock server.
package dryrun

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apiserver/pkg/admission"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	"k8s.io/kubernetes/pkg/capabilities"

	"github.com/crdkit/crdkit/internal/release"
)

// Server is the write path of an API server that stores nothing. Once it is
// set up, by Define and Enforce, it is safe for concurrent use.
type Server struct {
	release     *version.Version
	enabled     *serverstorage.ResourceConfig
	builtIn     map[string]func() (kinds, error)
	definitions map[schema.GroupKind]*definition
	namespaces  *namespaces
	admission   func() (admission.Interface, error)
	policies    *policies
}

// kinds is what one API group serves.
type kinds map[schema.GroupVersionKind]*Resource

// New returns a Server with no CRDs.
func New(settings release.Settings) (*Server, error) {
	emulated, runtimeConfig, err := release.Emulate(settings)
	if err != nil {
		return nil, err
	}
	enabled, err := enabledAPIs(runtimeConfig)
	if err != nil {
		return nil, fmt.Errorf("runtime configuration: %w", err)
	}
	capabilities.Setup(true, 0)
	s := &Server{
		release:     emulated,
		enabled:     enabled,
		definitions: map[schema.GroupKind]*definition{},
		namespaces:  newNamespaces(),
	}
	s.builtIn = s.builtInGroups()
	s.admission = sync.OnceValues(s.newAdmission)
	return s, nil
}

// Release is the Kubernetes release that the server behaves as, such as "1.37".
func (s *Server) Release() string { return s.release.String() }

// Resource finds what serves a kind, and builds it on first use. The error is
// a *NotServedError or an *UndefinedError if nothing does.
func (s *Server) Resource(ctx context.Context, apiVersion, kind string) (*Resource, error) {
	groupVersion, err := schema.ParseGroupVersion(apiVersion)
	if err != nil {
		return nil, &NotServedError{Field: "apiVersion", Message: fmt.Sprintf("%q is not of the form group/version", apiVersion)}
	}
	wanted := groupVersion.WithKind(kind)
	load, isBuiltIn := s.builtIn[wanted.Group]
	var served kinds
	if isBuiltIn {
		if served, err = load(); err != nil {
			return nil, fmt.Errorf("preparing API group %q: %w", wanted.Group, err)
		}
		if resource, ok := served[wanted]; ok && groupVersion.String() == apiVersion {
			return resource, nil
		}
	}
	if definition, ok := s.definitions[wanted.GroupKind()]; ok {
		return definition.resource(ctx, wanted)
	}
	if isBuiltIn {
		return nil, s.notBuiltIn(apiVersion, wanted, served)
	}
	return nil, s.undefined(wanted)
}
