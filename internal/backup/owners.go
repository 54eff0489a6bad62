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

// findOwners points an object's references at today's objects of those names.
func (r *restorer) findOwners(ctx context.Context, saved *unstructured.Unstructured) (owners []metav1.OwnerReference, err error) {
	for _, owner := range saved.GetOwnerReferences() {
		if r.options.DryRun && r.inFile[owner.UID] {
			continue
		}
		key := fmt.Sprintf("%s %s %s/%s", owner.APIVersion, owner.Kind, saved.GetNamespace(), owner.Name)
		if _, known := r.owners[key]; !known {
			uid, err := r.uidOf(ctx, owner, saved.GetNamespace())
			if err != nil {
				return nil, fmt.Errorf("looking for its owner %s %s: %w", owner.Kind, owner.Name, err)
			}
			r.owners[key] = uid
		}
		switch {
		case r.owners[key] != "":
			owner.UID = r.owners[key]
			owners = append(owners, owner)
		case r.inFile[owner.UID]: // it stays unfinished, for the next run
			return nil, fmt.Errorf("its owner %s %s was not restored", owner.Kind, owner.Name)
		default:
			r.Orphans = append(r.Orphans, fmt.Sprintf("%s: its owner %s %s was not found, so the reference is left out", describe(saved), owner.Kind, owner.Name))
		}
	}
	return owners, nil
}

// uidOf is empty for an owner that is gone or going.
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
