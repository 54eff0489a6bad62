package server_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/text/shell"
	"github.com/crdkit/crdkit/server"
	"github.com/crdkit/crdkit/server/servertest"
)

// asOperator, as its first argument, makes the test binary a container's program.
const asOperator = "as-operator"

// runOperator crashes on its very first run. Then it fills its own Secret, waits for the mounted file, and serves.
func runOperator(ctx context.Context, state, certificate, port string) error {
	if _, err := os.Stat(state); err != nil {
		return errors.Join(errors.New("the first run fails"), os.WriteFile(state, nil, 0o600))
	}
	// In-cluster, or else by KUBECONFIG.
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil)
	config, err := loader.ClientConfig()
	if err != nil {
		return err
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return err
	}
	client := kubernetes.NewForConfigOrDie(config).CoreV1()
	if _, err := client.Pods(namespace).List(ctx, metav1.ListOptions{}); apierrors.IsForbidden(err) {
		fmt.Println(err)
	}
	version := os.Getenv("VERSION")
	if _, err := client.Secrets(namespace).Patch(ctx, "certs", types.MergePatchType, fmt.Appendf(nil, `{"stringData":{"tls.crt":%q}}`, version), metav1.PatchOptions{}); err != nil {
		return err
	}
	if err := wait.PollUntilContextCancel(ctx, 10*time.Millisecond, true, func(context.Context) (bool, error) {
		content, _ := os.ReadFile(certificate)
		return string(content) == version, nil
	}); err != nil {
		return err
	}
	fmt.Println("serving", version)
	return http.ListenAndServe("127.0.0.1:"+port, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
}

func operatorDeployment(port int) *appsv1.Deployment {
	labels := map[string]string{"app": "operator"}
	return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "operator"}, Spec: appsv1.DeploymentSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{
			ServiceAccountName: "operator",
			Containers: []corev1.Container{{
				Name: "manager", Image: "example.com/team/controller:v1",
				Command: []string{"/manager"}, Args: []string{"/state/has-run", "/tmp/certs/tls.crt", "$(PORT)"},
				Env:            []corev1.EnvVar{{Name: "VERSION", Value: "v1"}, {Name: "PORT", Value: fmt.Sprint(port)}},
				VolumeMounts:   []corev1.VolumeMount{{Name: "state", MountPath: "/state"}, {Name: "certs", MountPath: "/tmp/certs"}},
				ReadinessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromInt(port)}}, InitialDelaySeconds: 3600},
			}},
			Volumes: []corev1.Volume{
				{Name: "state", VolumeSource: corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: "state"}}},
				{Name: "certs", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "certs"}}},
			},
		}},
	}}
}

func TestImageRunsAsAProcess(t *testing.T) {
	leavesNothing(t)
	var warnings strings.Builder
	s := servertest.StartWith(t, server.Options{Nodes: 1, Warnings: &warnings, Images: map[string]string{"controller": shell.Quote(Must(os.Executable())(t)) + " " + asOperator}})
	const namespace = "shop"
	ctx, client, create := t.Context(), kubernetes.NewForConfigOrDie(s.Config()), metav1.CreateOptions{}
	core, deployments := client.CoreV1(), client.AppsV1().Deployments(namespace)
	named := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }
	Must(core.Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: named(namespace)}, create))(t)
	Must(core.ServiceAccounts(namespace).Create(ctx, &corev1.ServiceAccount{ObjectMeta: named("operator")}, create))(t)
	Must(core.Secrets(namespace).Create(ctx, &corev1.Secret{ObjectMeta: named("certs")}, create))(t)
	Must(core.PersistentVolumeClaims(namespace).Create(ctx, &corev1.PersistentVolumeClaim{ObjectMeta: named("state"), Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
		Resources:   corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("1Mi")}},
	}}, create))(t)
	Must(client.RbacV1().Roles(namespace).Create(ctx, &rbacv1.Role{ObjectMeta: named("operator"), Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"patch"}}}}, create))(t)
	Must(client.RbacV1().RoleBindings(namespace).Create(ctx, &rbacv1.RoleBinding{ObjectMeta: named("operator"), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: "operator"}, Subjects: []rbacv1.Subject{{Kind: "ServiceAccount", Name: "operator"}}}, create))(t)
	deployment := operatorDeployment(FreeAddress(t).Port)
	Must(deployments.Create(ctx, deployment, create))(t)

	logs := func(pod corev1.Pod, options corev1.PodLogOptions) string {
		text, err := core.Pods(namespace).GetLogs(pod.Name, &options).DoRaw(ctx)
		return fmt.Sprint(string(text), err)
	}
	// awaitRollout returns the Pod that is the process.
	awaitRollout := func(version string, replicas int32) (found corev1.Pod) {
		t.Helper()
		Eventually(t, version+" is rolled out", func() error {
			d, pods := Must(deployments.Get(ctx, "operator", metav1.GetOptions{}))(t), Must(core.Pods(namespace).List(ctx, metav1.ListOptions{}))(t).Items
			for _, found = range pods {
				if len(pods) == int(replicas) && d.Status.ObservedGeneration == d.Generation && d.Status.UpdatedReplicas == replicas && d.Status.ReadyReplicas == replicas &&
					strings.Contains(logs(found, corev1.PodLogOptions{}), "serving "+version) {
					return nil
				}
			}
			return fmt.Errorf("%d Pods, the status %+v, and the log %q", len(pods), d.Status, logs(found, corev1.PodLogOptions{}))
		})
		return found
	}
	first := awaitRollout("v1", 1)
	if text := logs(first, corev1.PodLogOptions{}); !strings.Contains(text, `User "system:serviceaccount:shop:operator" cannot list resource "pods"`) {
		t.Errorf("the process is not held to its RBAC: %s", text)
	}
	if text, restarts := logs(first, corev1.PodLogOptions{Previous: true}), first.Status.ContainerStatuses[0].RestartCount; restarts != 1 || !strings.Contains(text, "the first run fails") {
		t.Errorf("%d restarts, and the previous log is %q", restarts, text)
	}

	// The claim outlives the first Pod, so no later one crashes. The second replica is simulated.
	for _, version := range []string{"v2", "v3"} {
		deployment.Spec.Replicas, deployment.Spec.Template.Spec.Containers[0].Env[0].Value = new(int32(2)), version
		Must(deployments.Update(ctx, deployment, metav1.UpdateOptions{}))(t)
		if pod := awaitRollout(version, 2); pod.Status.ContainerStatuses[0].RestartCount != 0 {
			t.Errorf("%s was restarted: %+v", version, pod.Status.ContainerStatuses)
		}
	}

	Check(t, core.Pods(namespace).Delete(ctx, awaitRollout("v3", 2).Name, metav1.DeleteOptions{}))
	awaitRollout("v3", 2)

	Check(t, s.Close())
	if text := warnings.String(); strings.Count(text, "exited with status") != 1 || !strings.Contains(text, "the first run fails") {
		t.Errorf("the warnings are %q", text)
	}
}

func TestImagesNeedAThrowawayServerOnLoopback(t *testing.T) {
	for want, options := range map[string]server.Options{
		"--nodes":    {},
		"--data-dir": {Nodes: 1, DataDir: t.TempDir()},
		"--etcd":     {Nodes: 1, Etcd: server.Etcd{URLs: []string{"http://" + FreeAddress(t).String()}}},
		"--listen":   {Nodes: 1, Listen: ":0"},
	} {
		options.Images = map[string]string{"app": shell.Quote(Must(os.Executable())(t))}
		if _, err := server.Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}
