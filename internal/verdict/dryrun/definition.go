package dryrun

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	extensionsserver "k8s.io/apiextensions-apiserver/pkg/apiserver"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/crdkit/crdkit/internal/text/hint"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// CRD is a CustomResourceDefinition to serve.
type CRD struct {
	// Kind is what it defines.
	Kind schema.GroupKind
	// Origin says where it was found, for messages.
	Origin string
	// Trusted CRDs are only compiled. Any other must be one that the server accepts.
	Trusted bool
	// Content is called at most once, when the kind is first used. The server changes
	// the result. An error ends the request.
	Content func() (map[string]any, error)
}

// Definition is a CRD that is compiled on first use, and at most once.
type Definition struct {
	builtIns *builtIns
	source   CRD

	once sync.Once
	// readErr is Content's error, and err says why the CRD cannot be served.
	readErr, err error
	// versions has those that are served.
	versions map[string]func() (*endpoint, error)
}

// Prepare returns a Definition for s and for any server that is related to it by Fork.
func (s *Server) Prepare(crd CRD) *Definition { return &Definition{builtIns: s.builtIns, source: crd} }

// Define serves a CRD's kind with conversion None. An earlier definition of the kind,
// on s or else on its ancestors, stays in force only if the server refuses this one.
func (s *Server) Define(d *Definition) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	put(&s.definitions, d.source.Kind, append(s.definitions[d.source.Kind], d))
}

var errRefused = errors.New("the server refuses it")

// definition loads and returns the one that is in force for a kind. If the server
// refuses them all, that is the earliest. It is nil if there is none.
func (s *Server) definition(ctx context.Context, kind schema.GroupKind) (d *Definition) {
	for server := s; server != nil; server = server.parent {
		server.mutex.RLock()
		definitions := server.definitions[kind]
		server.mutex.RUnlock()
		for _, d = range slices.Backward(definitions) {
			if d.once.Do(func() { d.read(ctx) }); !errors.Is(d.err, errRefused) {
				return d
			}
		}
	}
	return d
}

func (d *Definition) read(ctx context.Context) {
	content, err := d.source.Content()
	if d.source.Content = nil; err != nil {
		d.readErr = fmt.Errorf("reading its CRD: %w", err)
		return
	}
	d.err = d.load(ctx, content)
}

func (d *Definition) endpoint(wanted schema.GroupVersionKind) (*endpoint, error) {
	if d.readErr != nil {
		return nil, d.readErr
	}
	if d.err != nil {
		return nil, d.unusable(d.err)
	}
	compile, ok := d.versions[wanted.Version]
	if !ok {
		return nil, d.notServed(wanted)
	}
	found, err := compile()
	if err != nil {
		return nil, d.unusable(err)
	}
	return found, nil
}

func (d *Definition) unusable(err error) error {
	return &UndefinedError{Cause: fmt.Errorf("the CRD at %s cannot be served: %w", d.source.Origin, err)}
}

func (d *Definition) notServed(wanted schema.GroupVersionKind) error {
	served := slices.SortedFunc(maps.Keys(d.versions), func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
	for i, name := range served {
		served[i] = wanted.Group + "/" + name
	}
	return &NotServedError{
		Field:   "apiVersion",
		Message: noMatches(wanted.GroupVersion().String(), wanted.Kind) + ": " + hint.CRDServes(served),
	}
}

func (d *Definition) load(ctx context.Context, content map[string]any) error {
	if !d.source.Trusted {
		if err := (&Server{builtIns: d.builtIns}).installable(ctx, content); err != nil {
			return err
		}
	}
	crd, schemas, err := splitSchemas(content)
	if err != nil {
		return err
	}
	hasWebhook := crd.Spec.Conversion != nil && crd.Spec.Conversion.Strategy == apiextensionsv1.WebhookConverter
	crd.Spec.Conversion = nil
	extensionsserver.Scheme.Default(crd)
	crd.Status.AcceptedNames = crd.Spec.Names

	d.versions = map[string]func() (*endpoint, error){}
	var storageVersion func() (*endpoint, error)
	for i, v := range crd.Spec.Versions {
		schema := schemas[i]
		compile := sync.OnceValues(func() (*endpoint, error) {
			crd, err := withSchema(crd, i, schema)
			if err != nil {
				return nil, err
			}
			e, err := newCustomEndpoint(crd, crd.Spec.Versions[i])
			if err == nil && !v.Storage && !hasWebhook {
				e.storageVersion = storageVersion
			}
			return e, err
		})
		if v.Storage {
			storageVersion = compile
		}
		if v.Served {
			d.versions[v.Name] = compile
		}
	}
	return nil
}

// installable says why the server would not install a CRD. Unknown fields do
// not stop that: the server drops them unless it is asked to be strict.
func (s *Server) installable(ctx context.Context, content map[string]any) error {
	crds, err := s.Resource(ctx, manifest.CRDAPIVersion, manifest.CRDKind.Kind)
	if err != nil {
		return err
	}
	answer, err := crds.Judge(context.WithoutCancel(ctx), Request{Content: runtime.DeepCopyJSON(content)})
	if err != nil {
		return err
	}
	if len(answer.FollowOn) > 0 || slices.ContainsFunc(answer.Causes, func(c Cause) bool { return c.Rule != UnknownField }) {
		return errRefused
	}
	return nil
}
