package server_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/crdkit/crdkit/internal/release"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server"
	"github.com/crdkit/crdkit/server/servertest"
)

// leavesNothing fails a test that ends with more goroutines, descriptors or
// temporary files than it has now.
func leavesNothing(t *testing.T) {
	scratch := t.TempDir()
	t.Setenv("TMPDIR", scratch)
	descriptors := func() int {
		open, _ := os.ReadDir("/proc/self/fd") // not counted where there is none
		return len(open)
	}
	goroutines, before := goleak.IgnoreCurrent(), descriptors()
	t.Cleanup(func() {
		Eventually(t, "all goroutines have ended", func() error { return goleak.Find(goroutines) })
		if after := descriptors(); after > before {
			t.Errorf("%d descriptors are open, up from %d", after, before)
		}
		if left := Must(os.ReadDir(scratch))(t); len(left) > 0 {
			t.Errorf("left behind: %v", left)
		}
	})
}

func TestFiftyServersLeaveNothing(t *testing.T) {
	leavesNothing(t)
	var lanes sync.WaitGroup
	for range 5 {
		lanes.Go(func() {
			for range 10 {
				t.Run("server", func(t *testing.T) {
					s := Must(server.Start(t.Context(), server.Options{CRDs: []string{noteCRD}}))(t)
					// This comes first because allocating Service IPs is the last thing to become ready.
					Must(kubernetes.NewForConfigOrDie(s.Config()).CoreV1().Services("default").Create(t.Context(), &corev1.Service{
						ObjectMeta: metav1.ObjectMeta{Name: "only"},
						Spec:       corev1.ServiceSpec{IPFamilyPolicy: new(corev1.IPFamilyPolicyRequireDualStack), Ports: []corev1.ServicePort{{Port: 80}}},
					}, metav1.CreateOptions{}))(t)
					client := notes(s.Config(), "default")
					watch := Must(client.Watch(t.Context(), metav1.ListOptions{}))(t)
					// One name on all of them: it would be taken if they shared anything.
					Must(client.Create(t.Context(), note("only", ""), metav1.CreateOptions{}))(t)
					<-watch.ResultChan()
					Check(t, s.Close())
					watch.Stop()
				})
			}
		})
	}
	lanes.Wait()
}

func TestFailedStartLeavesNothing(t *testing.T) {
	refused := filepath.Join(t.TempDir(), "refused.yaml")
	Check(t, os.WriteFile(refused, []byte("# a comment\n{apiVersion: v1, kind: ConfigMap, metadata: {name: Upper}}"), 0o600))
	taken := Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer func() { _ = taken.Close() }()
	leavesNothing(t)
	for want, options := range map[string]server.Options{
		"refused.yaml:2: ConfigMap Upper": {Apply: []string{refused}},
		"holds no CustomResource":         {CRDs: []string{refused}},
		"cannot read nowhere":             {CRDs: []string{"nowhere"}},
		"in use":                          {Listen: taken.Addr().String()},
		"unrecognized feature gate":       {FeatureGates: map[string]bool{"Teleport": true}},
		"not in both":                     {DataDir: refused, Etcd: server.Etcd{URLs: []string{"http://" + taken.Addr().String()}}},
	} {
		if _, err := server.Start(t.Context(), options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := server.Start(cancelled, server.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want context.Canceled", err)
	}
}

func TestStartCancelledAtAnyStageLeavesNothing(t *testing.T) {
	leavesNothing(t)
	// Doubling reaches each stage of the start on a machine of any speed.
	for delay := 4 * time.Millisecond; ; delay *= 2 {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(delay, cancel)
		s, err := server.Start(ctx, server.Options{})
		if err == nil {
			Check(t, s.Close())
			return
		}
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("cancelled after %s, it gives %v", delay, err)
		}
	}
}

func TestTellsItsVersion(t *testing.T) {
	t.Parallel()
	if got := Must(kubernetes.NewForConfigOrDie(servertest.Start(t)).ServerVersion())(t).GitVersion; got != release.Built {
		t.Errorf("got %s, want %s", got, release.Built)
	}
}

func TestEnforcesPolicies(t *testing.T) {
	t.Parallel()
	config := servertest.StartWith(t, server.Options{Apply: []string{"testdata/policies.yaml"}}).Config()
	maps := kubernetes.NewForConfigOrDie(config).CoreV1().ConfigMaps("default")
	create := func(name string) (*corev1.ConfigMap, error) {
		return maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	}
	Eventually(t, "both policies act", func() error {
		if _, err := create("far-too-long"); err == nil || !strings.Contains(err.Error(), "keep it short") {
			return fmt.Errorf("the long name got %w", err)
		}
		created, err := create("short")
		if err != nil {
			return err
		}
		return Holds(created.Labels["seen"] == "yes")
	})
}

func TestKubeconfigReplacesOnlyItsOwn(t *testing.T) {
	t.Parallel()
	s, path := servertest.StartWith(t, server.Options{}), filepath.Join(t.TempDir(), "new", "kubeconfig")
	Check(t, s.WriteKubeconfig(path))
	Check(t, os.WriteFile(path, append(Must(os.ReadFile(path))(t), `- {name: reader, user: {token: kept, password: "a\Nb", extensions: [{name: x, extension: {"<<": 1}}]}}`...), 0o600))
	Check(t, os.Chmod(path, 0o644))
	Check(t, s.WriteKubeconfig(path))
	for _, line := range []string{"apiVersion: v1", "kind: Config", "token: kept", `password: "a\Nb"`, `"<<": 1`} {
		if !strings.Contains(string(Must(os.ReadFile(path))(t)), line) {
			t.Errorf("it lacks %s", line)
		}
	}
	if mode := Must(os.Stat(path))(t).Mode(); mode != 0o600 {
		t.Errorf("its mode is %v", mode)
	}
	const theirs = "apiVersion: v1\nkind: Config\nclusters: [{name: production, cluster: {}}]\n"
	Check(t, os.WriteFile(path, []byte(theirs), 0o600))
	if err := s.WriteKubeconfig(path); err == nil || string(Must(os.ReadFile(path))(t)) != theirs {
		t.Errorf("somebody's kubeconfig was overwritten (%v)", err)
	}
}
