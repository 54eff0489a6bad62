package dryrun

import (
	"k8s.io/apimachinery/pkg/runtime"
)

// codec is all that differs between built-in kinds and custom resources on the
// way to storage.
type codec interface {
	// decode turns content, which it may take over, into the defaulted object that
	// storage takes. It also returns the paths of the unknown fields that it dropped.
	decode(content map[string]any) (object runtime.Object, unknown []string, err error)
	// probe says whether a part of an object, which it leaves alone, would decode.
	probe(part map[string]any) error
	// external returns the object as a client would read it back.
	external(object runtime.Object) (runtime.Object, error)
	// merge is kubectl apply's three-way merge, on JSON.
	merge(previous, wanted, live []byte) ([]byte, error)
	// fieldsAt names the fields that may stand in the object at a path.
	fieldsAt(path []step) []string
}
