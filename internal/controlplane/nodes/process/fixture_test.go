package process

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"

	"github.com/crdkit/crdkit/internal/controlplane/nodes/podconfig"
	"github.com/crdkit/crdkit/internal/system/child/mountns"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/text/shell"
)

// fixture is a Runner with no server: tests fill the caches that it reads.
type fixture struct {
	*Runner
	caches           informers.SharedInformerFactory
	config           *podconfig.Resolver
	warnings, events text
}

// text may be read while it is written.
type text struct {
	mu      sync.Mutex
	content strings.Builder
}

func (t *text) Write(chunk []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.content.Write(chunk)
}

func (t *text) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.content.String()
}

func self(t *testing.T) string { return shell.Quote(Must(os.Executable())(t)) }

func newFixtureIn(dir string) (*fixture, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	f := &fixture{caches: informers.NewSharedInformerFactory(nil, 0)}
	f.config = podconfig.NewResolver(nil, f.caches)
	f.Runner, err = NewRunner(Options{Images: map[string]string{"app": shell.Quote(program) + " " + asProgram}, Server: "127.0.0.1:6443", Dir: dir, Warnings: &f.warnings})
	return f, err
}

func newFixture(t *testing.T) *fixture {
	f := Must(newFixtureIn(t.TempDir()))(t)
	t.Cleanup(f.Close)
	return f
}

func (f *fixture) requireNamespaces(t *testing.T) {
	if _, err := f.namespaces(); err != nil {
		t.Skip(err)
	}
}

// inBothWays runs a test with a mount namespace, and without.
func inBothWays(t *testing.T, test func(*testing.T, *fixture)) {
	t.Run("namespace", func(t *testing.T) {
		f := newFixture(t)
		f.requireNamespaces(t)
		test(t, f)
	})
	t.Run("links", func(t *testing.T) {
		f := newFixture(t)
		f.namespaces = func() (*mountns.Starter, error) { return nil, errors.New("the test says so") }
		test(t, f)
	})
}

func newPod(name string, steps ...string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: name, Namespace: "shop", UID: types.UID(name)},
		Spec:       corev1.PodSpec{RestartPolicy: corev1.RestartPolicyNever, Containers: []corev1.Container{{Name: "main", Image: "app:v1", Args: steps}}},
	}
}

func (f *fixture) request(pod *corev1.Pod) Request {
	return Request{Pod: pod, Container: &pod.Spec.Containers[0], Config: f.config, Changed: func() {}, Event: func(_, reason, message string) {
		_, _ = fmt.Fprintf(&f.events, "%s: %s\n", reason, message)
	}}
}

func (f *fixture) start(t *testing.T, pod *corev1.Pod) *Process {
	t.Helper()
	return Must(f.Start(t.Context(), f.request(pod)))(t)
}

// run returns all the output of a process that exits by itself.
func (f *fixture) run(t *testing.T, pod *corev1.Pod) string {
	t.Helper()
	p := f.start(t, pod)
	<-p.done
	return f.logs(t, pod, corev1.PodLogOptions{}) + p.State().Message
}

func (f *fixture) logs(t *testing.T, pod *corev1.Pod, options corev1.PodLogOptions) string {
	t.Helper()
	var output strings.Builder
	if !Must(f.Logs(t.Context(), pod.UID, "main", &options, &output))(t) {
		t.Fatal("the Pod has no logs")
	}
	return output.String()
}

func (f *fixture) setSecret(t *testing.T, value string) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "keys", Namespace: "shop"}, Data: map[string][]byte{"token": []byte(value)}}
	Check(t, f.caches.Core().V1().Secrets().Informer().GetStore().Add(secret))
}

func mount(pod *corev1.Pod, mounts ...corev1.VolumeMount) *corev1.Pod {
	pod.Spec.Volumes = []corev1.Volume{
		{Name: "secret", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "keys"}}},
		{Name: "empty", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}},
	}
	pod.Spec.Containers[0].VolumeMounts = mounts
	return pod
}

func freePort(t *testing.T) (int32, string) {
	port := FreeAddress(t).Port
	return int32(port), fmt.Sprint(port)
}

func isListening(port int32) bool {
	connection, err := net.Dial("tcp", loopbackAddress(port))
	if err == nil {
		_ = connection.Close()
	}
	return err == nil
}

func awaitState(t *testing.T, p *Process, want State) {
	t.Helper()
	Eventually(t, fmt.Sprintf("the state is %+v", want), func() error {
		if got := p.State(); got != want {
			return fmt.Errorf("it is %+v, and the output %q", got, p.log.tail())
		}
		return nil
	})
}

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in %q", want, got)
		}
	}
}

var ready = State{Started: true, Ready: true}
