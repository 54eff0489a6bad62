package process

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	. "github.com/crdkit/crdkit/internal/testkit"
)

func TestEnvironmentIsTheContainers(t *testing.T) {
	home := t.TempDir()
	WriteFile(t, filepath.Join(home, ".kube", "config"), "the user's")
	t.Setenv("HOME", home)
	t.Setenv("KUBECONFIG", filepath.Join(home, ".kube", "config"))
	t.Setenv("CLOUD_TOKEN", "the user's")
	inBothWays(t, func(t *testing.T, f *fixture) {
		pod := newPod("a", "say=$(WHO) $$(WHO) $(ABSENT)", "env=WHO", "env=KUBECONFIG", "env=CLOUD_TOKEN", "env=HOSTNAME", "env=PATH", "read=$HOME/.kube/config")
		pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "WHO", Value: "me"}}
		contains(t, f.run(t, pod), "me $(WHO) $(ABSENT)\nWHO=me\nKUBECONFIG=\nCLOUD_TOKEN=\nHOSTNAME=a\nPATH="+os.Getenv("PATH")+"\n\nread failed")
	})
}

func TestPodsVariablesDoNotActOnTheHelper(t *testing.T) {
	f := newFixture(t)
	f.requireNamespaces(t)
	pod := newPod("a")
	pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "GODEBUG", Value: "inittrace=1"}}
	if count := strings.Count(f.run(t, pod), "init runtime @"); count != 1 {
		t.Errorf("%d programs traced their start, want 1", count)
	}
}

func TestFailureIsExplainedOnce(t *testing.T) {
	f := newFixture(t)
	pod := newPod("a", "say=no \x1b[2Jconfig", "exit=3")
	for range 2 {
		p := f.start(t, pod)
		<-p.done // the warning comes after the state
		awaitState(t, p, State{Exited: true, ExitCode: 3})
	}
	f.Close()
	equal(t, f.warnings.String(), "warning: container main of Pod shop/a: "+f.images[0].command[0]+" exited with status 3\n  | no \\x1b[2Jconfig\n")
}

func TestProgramThatIsGoneIsAStartError(t *testing.T) {
	inBothWays(t, func(t *testing.T, f *fixture) {
		f.images[0].command[0] = filepath.Join(t.TempDir(), "deleted")
		state := f.start(t, newPod("a")).State()
		if !state.Exited || state.ExitCode != StartErrorCode {
			t.Errorf("the state is %+v", state)
		}
		contains(t, state.Message, "deleted")
		contains(t, f.warnings.String(), "deleted")
	})
}

func TestWarningsSayWhyACommandNeverRan(t *testing.T) {
	f := newFixture(t)
	f.WarnOfUnusedImages()
	contains(t, f.warnings.String(), "--image app never ran: no Pod on a node had that image")

	f = newFixture(t)
	if _, err := f.Start(t.Context(), f.request(mount(newPod("a"), corev1.VolumeMount{Name: "empty", MountPath: "/data", SubPathExpr: "../out"}))); err == nil {
		t.Error("a subPath led out of its volume")
	}
	f.Close()
	contains(t, f.warnings.String(), `container main of Pod shop/a cannot start: the subPath of volume "empty"`)
}

func TestStopAsksAndThenKills(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	f := newFixture(t)
	for step, c := range map[string]struct {
		grace time.Duration
		code  int32
	}{"say": {time.Hour, 143}, "ignore-term": {time.Millisecond, 137}} {
		p := f.start(t, newPod(step, step, "say=up", "wait"))
		Eventually(t, "it runs", func() error { return Holds(strings.Contains(p.log.tail(), "up")) })
		p.Stop(c.grace)
		awaitState(t, p, State{Exited: true, ExitCode: c.code})
	}
	equal(t, f.warnings.String(), "")
}

func TestChildrenEnd(t *testing.T) {
	awaitListening := func(t *testing.T, port int32, want bool) {
		t.Helper()
		Eventually(t, "the child has started or ended", func() error { return Holds(isListening(port) == want) })
	}
	t.Run("with their parent", func(t *testing.T) {
		port, number := freePort(t)
		equal(t, newFixture(t).run(t, newPod("a", "child="+number)), "")
		awaitListening(t, port, false)
	})
	t.Run("on Close", func(t *testing.T) {
		f := newFixture(t)
		port, number := freePort(t)
		f.start(t, newPod("a", "child="+number, "wait"))
		awaitListening(t, port, true)
		f.Close()
		awaitListening(t, port, false)
	})
	t.Run("when the server is killed", func(t *testing.T) {
		port, number := freePort(t)
		server := exec.Command(Must(os.Executable())(t), asProgram, "runner="+number)
		server.Env = append(os.Environ(), "TMPDIR="+t.TempDir())
		Must(server.StdinPipe())(t)
		Check(t, server.Start())
		awaitListening(t, port, true)
		Check(t, server.Process.Kill())
		_ = server.Wait()
		awaitListening(t, port, false)
	})
}
