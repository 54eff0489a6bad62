package check

import (
	"context"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/dryrun"
	"github.com/crdkit/crdkit/internal/manifest"
)

// define hands the server the CRDs, in the order in which they outrank each other.
func (c *checker) define(ctx context.Context) error {
	var crds []*manifest.Object
	for _, path := range c.options.CRDs {
		given, err := c.readCRDs(ctx, path)
		if err != nil {
			return fmt.Errorf("reading CRDs: %w", err)
		}
		crds = append(crds, given...)
	}
	trusted := len(crds)
	err := manifest.Scan(ctx, c.files, dryrun.CRDKind.Kind, func(object *manifest.Object) error {
		if kindOf(object) == dryrun.CRDKind && sound(object) {
			crds = append(crds, object)
		}
		return nil
	})
	if err != nil {
		return err
	}

	last := map[string]int{}
	c.redefined = map[place]string{}
	for i, crd := range crds {
		if earlier, ok := last[crd.Name]; ok && earlier >= trusted && !reflect.DeepEqual(crds[earlier].Content["spec"], crd.Content["spec"]) {
			c.redefined[placeOf(crd)] = placeOf(crds[earlier]).String()
		}
		last[crd.Name] = i
		group, _, _ := unstructured.NestedString(crd.Content, "spec", "group")
		kind, _, _ := unstructured.NestedString(crd.Content, "spec", "names", "kind")
		c.server.Define(dryrun.CRD{
			Kind:    schema.GroupKind{Group: group, Kind: kind},
			Origin:  placeOf(crd).String(),
			Trusted: i < trusted,
			Content: func() (map[string]any, error) { return crd.Content, nil },
		})
	}
	return nil
}

// readCRDs reads one path of Options.CRDs. Other objects may lie among them,
// as in an operator's install bundle.
func (c *checker) readCRDs(ctx context.Context, path string) (crds []*manifest.Object, err error) {
	files, err := manifest.List(ctx, []string{path}, manifest.Options{Stdin: c.options.Stdin})
	if err != nil {
		return nil, err
	}
	found := false
	err = manifest.Scan(ctx, files, dryrun.CRDKind.Kind, func(object *manifest.Object) error {
		switch {
		case object.Skip != "" || object.Kind != dryrun.CRDKind.Kind && object.Kind != "":
			return nil
		case object.Content == nil && len(object.Faults) > 0:
			return object.Err()
		case kindOf(object) == dryrun.CRDKind:
			crds = append(crds, object)
		default:
			c.reviews = append(c.reviews, Review{Message: fmt.Sprintf("%s is not an %s CRD, so it defines nothing", placeOf(object), dryrun.CRDKind.GroupVersion())})
		}
		found = true
		return nil
	})
	if err == nil && !found {
		err = fmt.Errorf("%s holds no CustomResourceDefinition", path)
	}
	return crds, err
}
