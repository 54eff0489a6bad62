package nodes

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/record"
)

// event is an Event about a Pod, or about the container at fieldPath.
type event struct{ kind, reason, message, fieldPath string }

// eventWriter writes Events in the background. A broadcaster drops what it
// cannot keep up with, so warnings have their own, which a burst of starts does not fill.
type eventWriter map[string]record.EventBroadcaster

func newEventWriter(ctx context.Context, client kubernetes.Interface) eventWriter {
	w := eventWriter{}
	for _, kind := range []string{corev1.EventTypeNormal, corev1.EventTypeWarning} {
		w[kind] = record.NewBroadcaster(record.WithContext(ctx))
		w[kind].StartRecordingToSink(&typedcorev1.EventSinkImpl{Interface: client.CoreV1().Events("")})
	}
	return w
}

func (w eventWriter) write(pod *corev1.Pod, e event) {
	about := &corev1.ObjectReference{
		APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID,
		ResourceVersion: pod.ResourceVersion, FieldPath: e.fieldPath,
	}
	w[e.kind].NewRecorder(scheme.Scheme, corev1.EventSource{Component: "kubelet", Host: pod.Spec.NodeName}).Event(about, e.kind, e.reason, e.message)
}

func (w eventWriter) close() {
	for _, broadcaster := range w {
		broadcaster.Shutdown()
	}
}
