package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/crdkit/crdkit/internal/live"
	"github.com/crdkit/crdkit/internal/text/shell"
)

var errNoController = errors.New("no Deployment was found for it; name one with --controller NAMESPACE/NAME")

func (e *examiner) checkController(ctx context.Context) {
	deployment, err := e.findController(ctx)
	if e.options.Controller != "" && apierrors.IsNotFound(err) {
		e.addError("no-controller", "there is no Deployment "+e.options.Controller, "check the name, or install the operator")
		return
	}
	if e.recordIfUnreadable("the controller and its RBAC", err) {
		return
	}
	e.account = accountOf(deployment)
	e.addInfo("controller-found", "the controller is assumed to be the Deployment "+live.Name(deployment))
	if e.checkCrashLoops(ctx, deployment); len(e.Errors) > 0 {
		return
	}
	if deployment.Status.AvailableReplicas == 0 || slices.ContainsFunc(deployment.Status.Conditions, func(c appsv1.DeploymentCondition) bool {
		return c.Type == appsv1.DeploymentAvailable && c.Status != corev1.ConditionTrue
	}) {
		evidence := []string{fmt.Sprintf("%d of %d replicas are available", deployment.Status.AvailableReplicas, *deployment.Spec.Replicas)}
		for _, c := range deployment.Status.Conditions {
			evidence = append(evidence, conditionLine(string(c.Type), string(c.Status), c.Reason, c.Message))
		}
		e.addError("not-available", "the Deployment "+live.Name(deployment)+" is not Available", kubectl(deployment.Namespace, "describe deployment", deployment.Name), evidence...)
		return
	}
	e.checkLeases(ctx, deployment)
}

func kubectl(namespace, verb, name string) string {
	return fmt.Sprintf("kubectl -n %s %s %s", shell.Quote(namespace), verb, shell.Quote(name))
}

// findController picks the Deployment with the best score. Its ServiceAccount's rights to
// the CRD count, and so does having written the objects' status.
func (e *examiner) findController(ctx context.Context) (best *appsv1.Deployment, err error) {
	if namespace, name, given := strings.Cut(e.options.Controller, "/"); given {
		return e.Kube.AppsV1().Deployments(namespace).Get(ctx, name, metav1.GetOptions{})
	}
	deployments, err := e.deployments()
	if err != nil {
		return nil, err
	}
	scores, managers := e.scoreAccounts(), map[string]bool{}
	for _, object := range e.samples() {
		for _, entry := range object.GetManagedFields() {
			managers[entry.Manager] = managers[entry.Manager] || entry.Subresource == "status"
		}
	}
	bestScore := 0
	for i := range deployments.Items {
		deployment := &deployments.Items[i]
		score := scores[accountOf(deployment)]
		if managers[deployment.Name] {
			score += 3
		}
		if score > bestScore {
			best, bestScore = deployment, score
		}
	}
	if best == nil {
		return nil, errNoController
	}
	return best, nil
}

func (e *examiner) checkCrashLoops(ctx context.Context, deployment *appsv1.Deployment) {
	client := e.Kube.CoreV1().Pods(deployment.Namespace)
	pods, err := client.List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(deployment.Spec.Selector)})
	if e.recordIfUnreadable("the controller's Pods", err) {
		return
	}
	for _, pod := range pods.Items {
		for _, container := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			last, waiting := container.LastTerminationState.Terminated, container.State.Waiting
			// A crashing container is briefly Running between two back-offs, so restarts count too.
			looping := waiting != nil && waiting.Reason == "CrashLoopBackOff" || !container.Ready && container.RestartCount > 2 && last != nil && last.ExitCode != 0
			if !looping {
				continue
			}
			evidence := []string{fmt.Sprintf("%d restarts", container.RestartCount)}
			if last != nil {
				evidence = append(evidence, strings.TrimSpace(fmt.Sprintf("last exit: %d %s %s", last.ExitCode, last.Reason, last.Message)))
			}
			logs, err := client.GetLogs(pod.Name, &corev1.PodLogOptions{Container: container.Name, Previous: true, TailLines: new(int64(10)), LimitBytes: new(int64(16 << 10))}).DoRaw(ctx)
			if !e.recordIfUnreadable("its log", err) {
				evidence = append(evidence, strings.Split(string(logs), "\n")...)
			}
			e.addError("crash-looping", fmt.Sprintf("the container %s of %s keeps crashing", container.Name, live.Name(&pod)),
				kubectl(pod.Namespace, "logs --previous -c "+shell.Quote(container.Name), pod.Name), evidence...)
			return
		}
	}
}

// checkLeases finds a leader that has stopped renewing. If any Lease is fresh, older ones are ignored.
func (e *examiner) checkLeases(ctx context.Context, deployment *appsv1.Deployment) {
	leases, err := e.Kube.CoordinationV1().Leases(deployment.Namespace).List(ctx, metav1.ListOptions{})
	if e.recordIfUnreadable("the leader's Lease", err) {
		return
	}
	var stale []string
	for _, lease := range leases.Items {
		spec := lease.Spec
		if spec.HolderIdentity == nil || spec.RenewTime == nil || spec.LeaseDurationSeconds == nil ||
			lease.Name != deployment.Name && !strings.HasPrefix(*spec.HolderIdentity, deployment.Name+"-") {
			continue
		}
		// The extra minute is for a takeover, and for clocks that differ.
		if time.Since(spec.RenewTime.Time) < time.Duration(*spec.LeaseDurationSeconds)*time.Second+time.Minute {
			return
		}
		stale = append(stale, fmt.Sprintf("%s was last renewed at %s by %q", lease.Name, spec.RenewTime.UTC().Format(time.RFC3339), *spec.HolderIdentity))
	}
	if len(stale) > 0 {
		e.addError("stale-lease", "nobody renews the leader's Lease, so no replica reconciles",
			"check that it may update Leases, then "+kubectl(deployment.Namespace, "rollout restart deployment", deployment.Name), stale...)
	}
}
