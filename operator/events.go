package operator

import (
	"cmp"
	"context"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/maphash"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// Event records that something happened to an object. eventType is
// corev1.EventTypeNormal or corev1.EventTypeWarning, and reason is in UpperCamelCase.
//
// A namespace that is being deleted takes no new events. Such an event is logged
// and is no error, so that it cannot keep a reconciler from removing its finalizer.
func (k *Kit) Event(ctx context.Context, object client.Object, eventType, reason, message string) error {
	kind, err := apiutil.GVKForObject(object, k.scheme)
	if err != nil {
		return err
	}
	event, err := k.options.EventFactory.Event(ctx, Occurrence{
		Object: object, Kind: kind, Type: eventType, Reason: reason, Message: message,
		Component: k.options.Name, Instance: k.instance,
	})
	if err == nil {
		err = k.options.EventPublisher.Publish(ctx, k.client, event)
	}
	if namespaceIsClosed(err, object.GetNamespace()) {
		log.FromContext(ctx).Info("Event not stored, because its namespace is being deleted",
			"object", client.ObjectKeyFromObject(object).String(), "type", eventType, "reason", reason, "message", message)
		return nil
	}
	if err != nil {
		return fmt.Errorf("publishing the event %s: %w", reason, err)
	}
	return nil
}

// namespaceIsClosed reports whether a write failed because a namespace is
// terminating, or because the given one is already gone.
func namespaceIsClosed(err error, namespace string) bool {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && apierrors.IsNotFound(err) {
		details := status.ErrStatus.Details
		return details != nil && details.Kind == "namespaces" && details.Name == namespace
	}
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// Occurrence is something that happened to an object.
type Occurrence struct {
	Object                client.Object
	Kind                  schema.GroupVersionKind
	Type, Reason, Message string
	// Component is the operator's name, and Instance its host's or Pod's.
	Component, Instance string
}

// EventFactory builds the Event for an occurrence.
type EventFactory interface {
	// Event leaves the count and the timestamps to the publisher. Events with one
	// namespace and name are repeats of each other.
	Event(ctx context.Context, occurrence Occurrence) (*corev1.Event, error)
}

// DefaultEventFactory names an event by the hex SHA-512 of the object's UID, name
// and namespace and the event's reason, message and type, joined by dots. Events
// of a cluster-scoped object go to the namespace default.
type DefaultEventFactory struct{}

// Event implements EventFactory.
func (DefaultEventFactory) Event(_ context.Context, o Occurrence) (*corev1.Event, error) {
	object := o.Object
	name := sha512.Sum512([]byte(strings.Join([]string{string(object.GetUID()), object.GetName(), object.GetNamespace(), o.Reason, o.Message, o.Type}, ".")))
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{Name: hex.EncodeToString(name[:]), Namespace: cmp.Or(object.GetNamespace(), metav1.NamespaceDefault)},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: o.Kind.GroupVersion().String(), Kind: o.Kind.Kind,
			Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(), ResourceVersion: object.GetResourceVersion(),
		},
		Type: o.Type, Reason: o.Reason, Message: o.Message,
		Source:              corev1.EventSource{Component: o.Component},
		ReportingController: o.Component, ReportingInstance: o.Instance,
	}, nil
}

// EventPublisher owns an event's life cycle.
type EventPublisher interface {
	// Publish is given a client with no cache, and may change the event.
	Publish(ctx context.Context, c client.Client, event *corev1.Event) error
}

// DefaultEventPublisher creates an event or, for a repeat, raises its count and
// lastTimestamp. No count is lost, however many goroutines or replicas publish at
// once. It needs to get, create and update events.
type DefaultEventPublisher struct{}

var (
	// eventLocks keep this process's goroutines from racing each other for one event.
	eventLocks    [64]sync.Mutex
	eventLockSeed = maphash.MakeSeed()
)

// Publish implements EventPublisher.
func (DefaultEventPublisher) Publish(ctx context.Context, c client.Client, event *corev1.Event) error {
	lock := &eventLocks[maphash.String(eventLockSeed, event.Name)%uint64(len(eventLocks))]
	lock.Lock()
	defer lock.Unlock()
	// Only conflicts are retried. After any other error the write may have succeeded, and would count twice.
	for {
		now, live := metav1.Now(), new(corev1.Event)
		err := c.Get(ctx, client.ObjectKeyFromObject(event), live)
		if apierrors.IsNotFound(err) {
			live = event.DeepCopy()
			live.Count, live.FirstTimestamp, live.LastTimestamp = 1, now, now
			err = c.Create(ctx, live)
		} else if err == nil {
			live.Count, live.LastTimestamp = live.Count+1, now
			err = c.Update(ctx, live)
		}
		if !lostRace(err) {
			return err
		}
	}
}
