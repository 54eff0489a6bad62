package main

import (
	"context"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	v1 "github.com/crdkit/crdkit/examples/database/api/v1"
	"github.com/crdkit/crdkit/operator"
)

var errNameTaken = errors.New("it exists, and does not belong to this Database")

type reconciler struct {
	client client.Client
	kit    *operator.Kit
}

func addController(mgr ctrl.Manager, kit *operator.Kit) error {
	// Children have their Database's name. Watching by name, not by owner, also
	// tells when somebody else's object is no longer in the way.
	sameName := &handler.EnqueueRequestForObject{}
	return ctrl.NewControllerManagedBy(mgr).For(&v1.Database{}).
		Watches(&appsv1.StatefulSet{}, sameName).
		Watches(&corev1.Service{}, sameName).
		Complete(reconcile.AsReconciler(mgr.GetClient(), reconciler{mgr.GetClient(), kit}))
}

func (r reconciler) Reconcile(ctx context.Context, db *v1.Database) (ctrl.Result, error) {
	if db.DeletionTimestamp != nil {
		return ctrl.Result{}, nil // the garbage collector deletes the children
	}
	err := r.converge(ctx, db)
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		return ctrl.Result{}, nil // the cache is behind, and calls again when it catches up
	}
	return ctrl.Result{}, err
}

func (r reconciler) converge(ctx context.Context, db *v1.Database) error {
	name := metav1.ObjectMeta{Namespace: db.Namespace, Name: db.Name}
	service, set := &corev1.Service{ObjectMeta: name}, &appsv1.StatefulSet{ObjectMeta: name}
	// Whole specs are replaced, so that additions are undone too. The server puts its
	// defaults back, and stores nothing if all is then as it was.
	err := errors.Join(
		r.own(ctx, db, "Service", service, func() { service.Spec = serviceSpec(db) }),
		// The Pods' annotations stay: kubectl rollout restart works by them.
		r.own(ctx, db, "StatefulSet", set, func() { set.Spec = statefulSetSpec(db, set.Spec.Template.Annotations) }))
	switch {
	case err == nil:
		return r.report(ctx, db, set, progressOf(db, set))
	case errors.Is(err, errNameTaken):
		return r.report(ctx, db, set, progress{v1.Failed, "NameTaken", err.Error()})
	case apierrors.IsInvalid(err) || apierrors.IsForbidden(err):
		// No watch reports a change to a policy or quota, so return the error to be retried.
		return errors.Join(err, r.report(ctx, db, set, progress{v1.Failed, "Refused", err.Error()}))
	}
	return err
}

// own creates or repairs a child, but never takes over somebody else's object.
func (r reconciler) own(ctx context.Context, db *v1.Database, kind string, child client.Object, setSpec func()) error {
	_, err := ctrl.CreateOrUpdate(ctx, r.client, child, func() error {
		if child.GetUID() != "" && !metav1.IsControlledBy(child, db) {
			return errNameTaken
		}
		child.SetLabels(labels.Merge(child.GetLabels(), labelsOf(db)))
		setSpec()
		return ctrl.SetControllerReference(db, child, r.client.Scheme())
	})
	if err != nil {
		return fmt.Errorf("%s %s: %w", kind, db.Name, err)
	}
	return nil
}

// report writes the status, and an event if the phase is a new one.
func (r reconciler) report(ctx context.Context, db *v1.Database, set *appsv1.StatefulSet, p progress) error {
	before := db.Status.Phase
	if err := operator.UpdateStatus(ctx, r.client, db, func() { setStatus(db, set, p) }); err != nil || before == p.phase {
		return client.IgnoreNotFound(err)
	}
	eventType := corev1.EventTypeNormal
	if p.phase == v1.Failed {
		eventType = corev1.EventTypeWarning
	}
	return r.kit.Event(ctx, db, eventType, p.reason, p.message)
}
