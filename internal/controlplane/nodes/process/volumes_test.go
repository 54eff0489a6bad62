package process

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	. "github.com/crdkit/crdkit/internal/testkit"
)

const tokenDir = "/var/run/secrets/kubernetes.io/serviceaccount"

func TestMountsAreReadAndRefreshed(t *testing.T) {
	inBothWays(t, func(t *testing.T, f *fixture) {
		f.setSecret(t, "first")
		pod := mount(newPod("a", "read=/crdkit-test.txt", "read=$DIR/token", "watch=/etc/crdkit-test/keys/token"),
			corev1.VolumeMount{Name: "secret", MountPath: "/crdkit-test.txt", SubPath: "token"},
			corev1.VolumeMount{Name: "secret", MountPath: tokenDir},
			corev1.VolumeMount{Name: "secret", MountPath: "/etc/crdkit-test/keys/"})
		pod.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "DIR", Value: tokenDir}}
		p := f.start(t, pod)
		Eventually(t, "it has read the files", func() error { return Holds(p.log.tail() == "first\nfirst\nfirst\n") })
		f.setSecret(t, "second")
		Eventually(t, "it has seen the change", func() error { return Holds(strings.HasSuffix(p.log.tail(), "second\n")) })
		for _, path := range []string{"/crdkit-test.txt", "/etc/crdkit-test", "/.host"} {
			if _, err := os.Lstat(path); err == nil {
				t.Errorf("the host has %s", path)
			}
		}
	})
}

func TestEmptyDirLastsAsLongAsItsPod(t *testing.T) {
	inBothWays(t, func(t *testing.T, f *fixture) {
		f.setSecret(t, "nested")
		// A mount at /tmp hides the test binary and the volumes' own folders.
		run := func(steps ...string) string {
			return f.run(t, mount(newPod("a", steps...), corev1.VolumeMount{Name: "secret", MountPath: "/tmp/a/certs"}, corev1.VolumeMount{Name: "empty", MountPath: "/tmp"}))
		}
		equal(t, run("write=/tmp/crdkit-test", "read=/tmp/a/certs/token"), "nested\n")
		equal(t, run("read=/tmp/crdkit-test"), "written\n")
		f.Forget("a")
		contains(t, run("read=/tmp/crdkit-test"), "read failed")
	})
}

func TestNamespaceShowsTheHostAndLeavesItAlone(t *testing.T) {
	f := newFixture(t)
	f.requireNamespaces(t)
	f.setSecret(t, "mounted")
	host := t.TempDir()
	for _, name := range []string{"beside", "file", "folder/inner", "covered", "shared/file"} {
		WriteFile(t, filepath.Join(host, name), "host")
	}
	Check(t, os.Symlink(filepath.Join(host, "absent"), filepath.Join(host, "dangling")))
	Check(t, os.Symlink(filepath.Join(host, "folder"), filepath.Join(host, "link")))
	listing := func() (names string) {
		Check(t, filepath.Walk(host, func(path string, info os.FileInfo, err error) error {
			if err == nil && !strings.Contains(path, "shared") {
				names += path + info.Mode().String() + info.ModTime().String()
			}
			return err
		}))
		return names
	}
	before := listing()
	pod := mount(newPod("a"),
		corev1.VolumeMount{Name: "secret", MountPath: host + "/new/deep"},
		corev1.VolumeMount{Name: "secret", MountPath: host + "/file"},
		corev1.VolumeMount{Name: "secret", MountPath: host + "/dangling"},
		corev1.VolumeMount{Name: "secret", MountPath: host + "/link/new"},
		corev1.VolumeMount{Name: "secret", MountPath: host + "/covered", SubPath: "token"})
	var steps []string
	for _, name := range []string{"new/deep/token", "file/token", "dangling/token", "folder/new/token", "covered", "beside", "link/inner"} {
		steps = append(steps, "read="+host+"/"+name)
	}
	pod.Spec.Containers[0].Args = append(steps, "write="+host+"/shared/new", "write="+host+"/covered")
	contains(t, f.run(t, pod), strings.Repeat("mounted\n", 5)+"host\nhost\nwrite failed", "covered: read-only file system")
	equal(t, listing(), before)
	equal(t, string(Must(os.ReadFile(host+"/shared/new"))(t)), "written")
}

func TestWithoutANamespaceThereIsAKubeconfig(t *testing.T) {
	inBothWays(t, func(t *testing.T, f *fixture) {
		f.setSecret(t, "secret")
		pod := mount(newPod("a", "env=KUBERNETES_SERVICE_PORT", "env=KUBECONFIG", "read=$TMPDIR/crdkit-test/token"),
			corev1.VolumeMount{Name: "secret", MountPath: tokenDir}, corev1.VolumeMount{Name: "secret", MountPath: "/tmp/crdkit-test"})
		lines := strings.Split(f.run(t, pod), "\n")
		if _, err := f.namespaces(); err == nil {
			equal(t, lines[0]+" "+lines[1]+f.events.String(), "KUBERNETES_SERVICE_PORT=6443 KUBECONFIG=")
			return
		}
		equal(t, lines[0]+" "+lines[2], "KUBERNETES_SERVICE_PORT= secret")
		config := Must(clientcmd.BuildConfigFromFlags("", strings.TrimPrefix(lines[1], "KUBECONFIG=")))(t)
		equal(t, config.Host+" "+config.BearerToken, "https://127.0.0.1:6443 secret")
		contains(t, f.events.String(), "NoMountNamespace", "the test says so")
	})
}
