package dryrun

import (
	"k8s.io/apimachinery/pkg/runtime"
)

// codec is all that differs between built-in kinds and custom resources on the
// way to storage.
type codec interface {
	// decode turns content into the defaulted object that storage takes, and returns
	// the paths of the unknown fields that the object lacks. The object may share
	// content's maps, but only if there are none of those.
	decode(content map[string]any) (object runtime.Object, unknown []string, err error)
	// probe says whether a part of an object would decode, without changing it.
	probe(part map[string]any) error
	// external returns the object as a client would read it back.
	external(object runtime.Object) (runtime.Object, error)
	// merge is kubectl apply's three-way merge, on JSON.
	merge(previous, wanted, live []byte) ([]byte, error)
	// fieldsAt names the fields that are allowed in the object at a path.
	fieldsAt(path []step) []string
}
