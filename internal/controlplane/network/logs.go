package network

import (
	"fmt"
	"io"
	"net/http"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apiserver/pkg/endpoints/handlers/responsewriters"
	"k8s.io/apiserver/pkg/endpoints/request"
	utilfeature "k8s.io/apiserver/pkg/util/feature"
	"k8s.io/apiserver/pkg/util/flushwriter"
	"k8s.io/kubernetes/pkg/api/legacyscheme"
	podutil "k8s.io/kubernetes/pkg/api/v1/pod"
	"k8s.io/kubernetes/pkg/apis/core"
	"k8s.io/kubernetes/pkg/apis/core/validation"
	"k8s.io/kubernetes/pkg/features"
)

// ServeLogs answers authorized requests for a container's log, and leaves those
// that upstream refuses to next. The kubelet in memory cannot serve logs,
// because upstream's client would address HTTPS_PROXY instead.
func (n *Network) ServeLogs(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		pod, options, ok := n.readLogRequest(r)
		if !ok {
			next.ServeHTTP(w, r)
		} else if err := n.writeLog(w, r, pod, options); err != nil {
			writeError(w, r, err)
		}
	})
}

func writeError(w http.ResponseWriter, r *http.Request, err error) {
	responsewriters.ErrorNegotiated(err, legacyscheme.Codecs, corev1.SchemeGroupVersion, w, r)
}

// readLogRequest reports whether upstream would call a kubelet for a log.
func (n *Network) readLogRequest(r *http.Request) (*corev1.Pod, *corev1.PodLogOptions, bool) {
	info, ok := request.RequestInfoFrom(r.Context())
	if !ok || r.Method != http.MethodGet || info.APIGroup != "" || info.APIVersion != "v1" || info.Resource != "pods" || info.Subresource != "log" || len(info.Parts) != 3 {
		return nil, nil, false
	}
	var internal core.PodLogOptions
	if legacyscheme.ParameterCodec.DecodeParameters(r.URL.Query(), corev1.SchemeGroupVersion, &internal) != nil {
		return nil, nil, false
	}
	splitStreams := utilfeature.DefaultFeatureGate.Enabled(features.PodLogsQuerySplitStreams)
	if splitStreams && internal.Stream == nil {
		internal.Stream = new(core.LogStreamAll)
	}
	options := new(corev1.PodLogOptions)
	if len(validation.ValidatePodLogOptions(&internal, splitStreams)) > 0 || legacyscheme.Scheme.Convert(&internal, options, nil) != nil {
		return nil, nil, false
	}
	pod, err := n.client.CoreV1().Pods(info.Namespace).Get(r.Context(), info.Name, metav1.GetOptions{})
	if err != nil || pod.Spec.NodeName == "" {
		return nil, nil, false
	}
	if options.Container == "" && len(pod.Spec.Containers) == 1 {
		options.Container = pod.Spec.Containers[0].Name
	}
	for container := range podutil.ContainerIter(&pod.Spec, podutil.AllContainers) {
		if container.Name == options.Container {
			return pod, options, true
		}
	}
	return nil, nil, false
}

func (n *Network) writeLog(w http.ResponseWriter, r *http.Request, pod *corev1.Pod, options *corev1.PodLogOptions) error {
	status, err := statusWithLog(pod, options)
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	w.Header().Set("Content-Type", "text/plain")
	var out io.Writer = w
	if options.Follow {
		out = flushwriter.Wrap(w)
		// Send the headers: the client waits for them, and the process may be silent.
		if _, err := out.Write(nil); err != nil {
			return err
		}
	}
	if n.Processes != nil {
		if found, err := n.Processes.Logs(r.Context(), pod.UID, status.Name, options, out); found || err != nil {
			if r.Context().Err() != nil {
				return nil // the client has left
			}
			return err
		}
	}
	return nil // a simulated container prints nothing
}

// statusWithLog refuses, in the kubelet's words, a container that has not run.
func statusWithLog(pod *corev1.Pod, options *corev1.PodLogOptions) (corev1.ContainerStatus, error) {
	all := slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses, pod.Status.EphemeralContainerStatuses)
	status, found := podutil.GetContainerStatus(all, options.Container)
	container := fmt.Sprintf("container %q in pod %q", options.Container, pod.Name)
	switch ranBefore := status.LastTerminationState.Terminated != nil; {
	case !found:
		return status, fmt.Errorf("%s is not available: node %s has not started it, and only simulated nodes (--nodes) start containers", container, pod.Spec.NodeName)
	case options.Previous && !ranBefore:
		return status, fmt.Errorf("previous terminated %s not found", container)
	case status.State.Waiting != nil && !ranBefore:
		return status, fmt.Errorf("%s is waiting to start: %s", container, status.State.Waiting.Reason)
	}
	return status, nil
}
