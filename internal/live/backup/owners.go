package backup

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// findOwners gives an object's owner references the UIDs that the owners have now.
// It also returns a warning for each reference that it leaves out.
func (r *restorer) findOwners(ctx context.Context, saved *unstructured.Unstructured) (owners []metav1.OwnerReference, orphans []string, err error) {
	for _, owner := range saved.GetOwnerReferences() {
		if r.options.DryRun && r.inFile[owner.UID] {
			continue
		}
		uid, err := r.cachedUIDOf(ctx, owner, saved.GetNamespace())
		switch {
		case err != nil:
			return nil, orphans, fmt.Errorf("looking for its owner %s %s: %w", owner.Kind, owner.Name, err)
		case uid != "":
			owner.UID = uid
			owners = append(owners, owner)
		case r.inFile[owner.UID]: // it stays unfinished, for the next run
			return nil, orphans, fmt.Errorf("its owner %s %s was not restored", owner.Kind, owner.Name)
		default:
			orphans = append(orphans, fmt.Sprintf("%s: its owner %s %s was not found, so the reference is left out", describe(saved), owner.Kind, owner.Name))
		}
	}
	return owners, orphans, nil
}

func (r *restorer) cachedUIDOf(ctx context.Context, owner metav1.OwnerReference, namespace string) (types.UID, error) {
	key := fmt.Sprintf("%s %s %s/%s", owner.APIVersion, owner.Kind, namespace, owner.Name)
	if uid, known := r.ownerUIDs.Load(key); known {
		return uid.(types.UID), nil
	}
	uid, err := r.uidOf(ctx, owner, namespace)
	if err == nil {
		r.ownerUIDs.Store(key, uid)
	}
	return uid, err
}

// uidOf is empty for an owner that does not exist or is being deleted.
func (r *restorer) uidOf(ctx context.Context, owner metav1.OwnerReference, namespace string) (types.UID, error) {
	mapping, err := r.mapper.RESTMapping(schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind())
	if meta.IsNoMatchError(err) {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		namespace = ""
	}
	found, err := r.cluster.Dynamic.Resource(mapping.Resource).Namespace(namespace).Get(ctx, owner.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) || err == nil && found.GetDeletionTimestamp() != nil {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return found.GetUID(), nil
}
