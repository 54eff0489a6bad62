package cli_test

import (
	"bufio"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	. "github.com/crdkit/crdkit/internal/testkit"
)

// useAssets points envtest at crdkit, whatever the environment had.
func useAssets(t *testing.T, flags ...string) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	t.Setenv("TMPDIR", t.TempDir()) // envtest leaves its folders behind if it is not stopped
	t.Setenv("USE_EXISTING_CLUSTER", "false")
	// A busy machine can take longer than envtest's 20 s.
	t.Setenv("KUBEBUILDER_CONTROLPLANE_START_TIMEOUT", "1m")
	t.Setenv("KUBEBUILDER_CONTROLPLANE_STOP_TIMEOUT", "1m")
	for line := range strings.Lines(string(Must(exec.Command("crdkit", append([]string{"envtest", "-p", "env"}, flags...)...).Output())(t))) {
		name, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), "export "), "=")
		t.Setenv(name, value)
	}
}

func startEnvtest(t *testing.T, env *envtest.Environment) *kubernetes.Clientset {
	config, err := env.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { Check(t, env.Stop()) })
	return kubernetes.NewForConfigOrDie(config)
}

func TestEnvtestTakesStockFlagsAndUsers(t *testing.T) {
	useAssets(t, "--kubernetes-version", "1.35")
	folder := t.TempDir()
	policy, log := filepath.Join(folder, "policy.yaml"), filepath.Join(folder, "audit.log")
	Check(t, os.WriteFile(policy, []byte("apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, users: [ada]}]"), 0o600))
	env := &envtest.Environment{CRDDirectoryPaths: []string{"testdata/ferries.yaml"}}
	env.ControlPlane.GetAPIServer().Configure().
		Set("audit-policy-file", policy).Set("audit-log-path", log).Set("v", "2").
		Set("feature-gates", "ClusterTrustBundle=true,SidecarContainers=true").Set("runtime-config", "certificates.k8s.io/v1beta1=true").
		Set("enable-admission-plugins", "AlwaysPullImages")
	admin, ctx := startEnvtest(t, env), t.Context()

	if got := Must(admin.ServerVersion())(t); got.GitVersion != "v1.35.0" || got.EmulationMinor != "35" {
		t.Errorf("its version is %#v", got)
	}
	Must(admin.CertificatesV1beta1().ClusterTrustBundles().List(ctx, metav1.ListOptions{}))(t)
	pod := Must(admin.CoreV1().Pods("default").Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "lamp"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "lamp", Image: "lamp:1"}}},
	}, metav1.CreateOptions{}))(t)
	if got := pod.Spec.Containers[0].ImagePullPolicy; got != corev1.PullAlways {
		t.Errorf("the admission plugin did not act: %s", got)
	}
	ada := kubernetes.NewForConfigOrDie(Must(env.AddUser(envtest.User{Name: "ada"}, nil))(t).Config())
	if _, err := ada.CoreV1().Pods("default").List(ctx, metav1.ListOptions{}); !apierrors.IsForbidden(err) {
		t.Errorf("a user with no role got %v", err)
	}
	Eventually(t, "the refusal is audited", func() error { return Holds(strings.Contains(string(Must(os.ReadFile(log))(t)), `"username":"ada"`)) })
	// By now a controller would have made one.
	if accounts := Must(admin.CoreV1().ServiceAccounts("").List(ctx, metav1.ListOptions{}))(t).Items; len(accounts) > 0 {
		t.Errorf("something made the ServiceAccount %s", accounts[0].Name)
	}
}

func TestEnvtestRunsControllersOnRequest(t *testing.T) {
	useAssets(t)
	t.Setenv("CRDKIT_CONTROLLERS", "true")
	env := new(envtest.Environment)
	env.ControlPlane.GetAPIServer().Configure().Set("watch-cache", "true") // and so upstream's own storage
	accounts := startEnvtest(t, env).CoreV1().ServiceAccounts("default")
	Eventually(t, "the default ServiceAccount exists", func() error {
		_, err := accounts.Get(t.Context(), "default", metav1.GetOptions{})
		return err
	})
}

func TestEnvtestRunsPodsOnRequest(t *testing.T) {
	useAssets(t)
	t.Setenv("CRDKIT_NODES", "1")
	pods := startEnvtest(t, new(envtest.Environment)).CoreV1().Pods("default")
	Must(pods.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "lamp"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "lamp", Image: "lamp"}}},
	}, metav1.CreateOptions{}))(t)
	Eventually(t, "the Pod runs", func() error {
		return Holds(Must(pods.Get(t.Context(), "lamp", metav1.GetOptions{}))(t).Status.Phase == corev1.PodRunning)
	})
}

func TestEnvtestStopsWithoutItsEtcd(t *testing.T) {
	useAssets(t)
	t.Setenv(quickLease, "true")
	folder := t.TempDir()
	policy, log := filepath.Join(folder, "policy.yaml"), filepath.Join(folder, "audit.log")
	WriteFile(t, policy, "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, verbs: [update], resources: [{group: coordination.k8s.io}]}]")
	env := new(envtest.Environment)
	env.ControlPlane.GetAPIServer().Configure().Set("audit-policy-file", policy).Set("audit-log-path", log)
	startEnvtest(t, env)
	Eventually(t, "the lease is being renewed", func() error { return Holds(len(Must(os.ReadFile(log))(t)) > 0) })
	Check(t, env.ControlPlane.Etcd.Stop())
	Eventually(t, "the server is stuck in renewing its lease", func() error {
		events := string(Must(os.ReadFile(log))(t))
		return Holds(strings.Count(events, `"RequestReceived"`) > strings.Count(events, `"ResponseComplete"`))
	})
	if err := env.ControlPlane.APIServer.Stop(); err != nil {
		t.Error(err)
	}
}

// abandon is a program that starts envtest, prints its URLs and never stops it.
func abandon() error {
	env := new(envtest.Environment)
	config, err := env.Start()
	if err != nil {
		return err
	}
	_, err = fmt.Printf("%s\n%s\n", config.Host, env.ControlPlane.Etcd.URL)
	return err
}

func TestEnvtestEndsWithItsParent(t *testing.T) {
	useAssets(t)
	urls := bufio.NewScanner(strings.NewReader(string(Must(exec.Command("abandon").Output())(t))))
	for range 2 {
		urls.Scan()
		address := Must(url.ParseRequestURI(urls.Text()))(t).Host
		Eventually(t, address+" is free", func() error {
			listener, err := net.Listen("tcp", address)
			if err != nil {
				return err
			}
			return listener.Close()
		})
	}
}
