package dryrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	extensionsserver "k8s.io/apiextensions-apiserver/pkg/apiserver"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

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
	// Content is called at most once, when the kind is first used. The server takes
	// the result over, and an error ends the request.
	Content func() (map[string]any, error)
}

// Define serves a CRD's kind with conversion None. Any earlier definition of
// the kind stays in force only if the server refuses this one.
func (s *Server) Define(crd CRD) {
	s.definitions[crd.Kind] = &definition{server: s, source: crd, earlier: s.definitions[crd.Kind]}
}

var errRefused = errors.New("the server refuses it")

type definition struct {
	server  *Server
	source  CRD
	earlier *definition

	once sync.Once
	// unreadable is Content's error, and err says why the CRD cannot be served.
	unreadable, err error
	versions        map[string]func() (*Resource, error)
}

func (d *definition) resource(ctx context.Context, wanted schema.GroupVersionKind) (*Resource, error) {
	d.once.Do(func() {
		content, err := d.source.Content()
		if d.source.Content = nil; err != nil {
			d.unreadable = fmt.Errorf("reading its CRD: %w", err)
			return
		}
		d.err = d.load(ctx, content)
	})
	if errors.Is(d.err, errRefused) && d.earlier != nil {
		return d.earlier.resource(ctx, wanted)
	}
	if d.unreadable != nil {
		return nil, d.unreadable
	}
	if d.err != nil {
		return nil, d.unusable(d.err)
	}
	compile, ok := d.versions[wanted.Version]
	if !ok {
		return nil, d.notServed(wanted)
	}
	resource, err := compile()
	if err != nil {
		return nil, d.unusable(err)
	}
	return resource, nil
}

func (d *definition) unusable(err error) error {
	return &UndefinedError{Cause: fmt.Errorf("the CRD at %s cannot be served: %w", d.source.Origin, err)}
}

func (d *definition) notServed(wanted schema.GroupVersionKind) error {
	var served []string
	for name := range d.versions {
		served = append(served, name)
	}
	slices.SortFunc(served, func(a, b string) int { return version.CompareKubeAwareVersionStrings(b, a) })
	for i, name := range served {
		served[i] = wanted.Group + "/" + name
	}
	if len(served) == 0 {
		served = []string{"no version"}
	}
	return &NotServedError{
		Field:   "apiVersion",
		Message: noMatches(wanted.GroupVersion().String(), wanted.Kind) + ": its CRD serves " + strings.Join(served, ", "),
	}
}

func (d *definition) load(ctx context.Context, content map[string]any) error {
	if !d.source.Trusted {
		if err := d.server.installable(ctx, content); err != nil {
			return err
		}
	}
	crd, schemas, err := splitSchemas(content)
	if err != nil {
		return err
	}
	crd.Spec.Conversion = nil
	extensionsserver.Scheme.Default(crd)
	crd.Status.AcceptedNames = crd.Spec.Names

	d.versions = map[string]func() (*Resource, error){}
	for i, v := range crd.Spec.Versions {
		if !v.Served {
			continue
		}
		schema := schemas[i]
		d.versions[v.Name] = sync.OnceValues(func() (*Resource, error) {
			crd, err := withSchema(crd, i, schema)
			if err != nil {
				return nil, err
			}
			return d.server.newCustom(crd, crd.Spec.Versions[i])
		})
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
	if slices.ContainsFunc(answer.Causes, func(c Cause) bool { return c.Rule != UnknownField }) {
		return errRefused
	}
	return nil
}
