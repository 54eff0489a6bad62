package dryrun

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apiserver/pkg/registry/rest"
)

// storePrevious sets the live object to what the server made of the previous
// manifest. One that today's validation refuses still counts as stored, since
// ratcheting exists for such objects. One that does not decode was never stored.
func (w *write) storePrevious(ctx context.Context, request Request) {
	if _, ok := w.storage.(rest.Updater); !ok {
		return
	}
	manifest := &unstructured.Unstructured{Object: runtime.DeepCopyJSON(request.Previous)}
	manifest.SetResourceVersion("")
	if request.LastApplied {
		dropNulls(manifest.Object)
	}
	resource, err := w.server.Resource(ctx, manifest.GetAPIVersion(), w.kind.Kind)
	if err != nil || resource.kind.Group != w.kind.Group {
		// Its version is no longer served, so nothing says how it would convert.
		resource = w.Resource
		manifest.SetGroupVersionKind(w.kind)
	}
	w.previous = NeverStored
	decoded := resource.decode(runtime.DeepCopyJSON(manifest.Object))
	if len(decoded.malformed) > 0 {
		return
	}
	earlier := &write{Resource: resource, plugins: w.plugins, caller: w.caller, name: w.name, namespace: w.namespace, validated: true}
	if request.ServerSide {
		earlier.apply(ctx, manifest.Object)
	}
	if earlier.object == nil {
		earlier.create(ctx, decoded.object)
	}
	live, err := w.readBack(earlier.object)
	if err != nil {
		return
	}
	metadata, err := meta.Accessor(live)
	if err != nil {
		return
	}
	metadata.SetResourceVersion("1")
	// An exported manifest carries the UID that the live object has.
	if uid := (&unstructured.Unstructured{Object: request.Content}).GetUID(); uid != "" {
		metadata.SetUID(uid)
	} else {
		w.generatedUID = string(metadata.GetUID())
	}
	assumeReconciled(live)
	w.live, w.previous, w.previousEndpoint = live, Accepted, resource.endpoint
	if slices.ContainsFunc(w.dropIgnored(earlier.causes), func(c Cause) bool { return !c.StopsRules() }) {
		w.previous = Ratcheted
	}
}

// readBack returns an object of any version of the kind as this version would read it from etcd.
func (e *endpoint) readBack(object runtime.Object) (runtime.Object, error) {
	content, err := e.toContent(object)
	if err != nil {
		return nil, err
	}
	content["apiVersion"] = e.kind.GroupVersion().String()
	if e.storageVersion != nil {
		// The storage version's schema prunes and defaults it. The one that is read only prunes.
		if stored, err := e.storageVersion(); err == nil {
			if object, _, err = stored.codec.decode(content); err != nil {
				return nil, err
			}
			content, _, err = e.codec.(customCodec).coerce(object.(*unstructured.Unstructured).Object)
			return &unstructured.Unstructured{Object: content}, err
		}
	}
	object, _, err = e.codec.decode(content)
	return object, err
}
