// Package dryrun answers dry-run writes as a fresh kube-apiserver would, with
// no server, network or etcd.
//
// Upstream's REST storage, strategies and admission plugins make every
// decision. This package replaces only the glue that upstream does not export,
// the HTTP handlers and the CRD handler. Tests compare it with a stock server.
package dryrun

import (
	"context"
	"fmt"
	"iter"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	serverstorage "k8s.io/apiserver/pkg/server/storage"
	"k8s.io/kubernetes/pkg/capabilities"

	"github.com/crdkit/crdkit/internal/release"
)

// Server is the write path of an API server that stores nothing. It is safe for
// concurrent use.
type Server struct {
	*builtIns
	// parent is the server that this one is a fork of, if any.
	parent *Server

	// mutex guards what was added to this server itself. The maps are made on first use.
	mutex sync.RWMutex
	// definitions has the latest of each kind last.
	definitions map[schema.GroupKind][]*Definition
	// namespaces are seen by validation, but not by Pod Security and policies.
	namespaces map[string]*corev1.Namespace

	// ownEnforced is nil until Enforce is called on this server itself.
	ownEnforced atomic.Pointer[enforced]
	loaded      loaded
}

// builtIns is what a server shares with all its forks.
type builtIns struct {
	release   *version.Version
	enabled   *serverstorage.ResourceConfig
	groups    map[string]func() (apiGroup, error)
	admission func() (*plugins, error)
}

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
	b := &builtIns{release: emulated, enabled: enabled, admission: sync.OnceValues(newPlugins)}
	b.groups = b.lazyGroups()
	return &Server{builtIns: b}, nil
}

// Fork returns a server for one cluster. It has the CRDs, Namespaces and policies
// of s, also those that s gets later. What is added to the fork takes precedence
// there, and does not affect s. A fork is one small allocation.
func (s *Server) Fork() *Server { return &Server{builtIns: s.builtIns, parent: s} }

// lineage yields s and then its ancestors, each locked for reading.
func (s *Server) lineage() iter.Seq[*Server] {
	return func(yield func(*Server) bool) {
		for server, more := s, true; server != nil && more; server = server.parent {
			server.mutex.RLock()
			more = yield(server)
			server.mutex.RUnlock()
		}
	}
}

// Release is the Kubernetes release that the server behaves as, such as "1.37".
func (s *Server) Release() string { return s.release.String() }

// ServesAlone reports whether a kind is built in, or is served by a CRD that s itself was given. No other CRD bears on it then.
func (s *Server) ServesAlone(ctx context.Context, apiVersion, kind string) bool {
	s.mutex.RLock()
	defer s.mutex.RUnlock()
	_, err := (&Server{builtIns: s.builtIns, definitions: s.definitions}).Resource(ctx, apiVersion, kind)
	return err == nil
}

// Resource finds what serves a kind, and builds it on first use. The error is
// a *NotServedError or an *UndefinedError if nothing does.
func (s *Server) Resource(ctx context.Context, apiVersion, kind string) (*Resource, error) {
	groupVersion, err := schema.ParseGroupVersion(apiVersion)
	if err != nil {
		return nil, &NotServedError{Field: "apiVersion", Message: fmt.Sprintf("%q is not of the form group/version", apiVersion)}
	}
	wanted := groupVersion.WithKind(kind)
	load, isBuiltIn := s.groups[wanted.Group]
	var group apiGroup
	if isBuiltIn {
		if group, err = load(); err != nil {
			return nil, err
		}
		if found, ok := group.kinds[wanted]; ok && groupVersion.String() == apiVersion {
			return &Resource{s, found}, nil
		}
	}
	if definition := s.definition(ctx, wanted.GroupKind()); definition != nil {
		found, err := definition.endpoint(wanted)
		if err != nil {
			return nil, err
		}
		return &Resource{s, found}, nil
	}
	if isBuiltIn {
		return nil, s.notBuiltIn(apiVersion, wanted, group)
	}
	return nil, s.undefined(wanted)
}
