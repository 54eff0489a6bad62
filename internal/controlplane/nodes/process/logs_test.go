package process

import (
	"bufio"
	"io"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/crdkit/crdkit/internal/testkit"
)

func TestLogOptions(t *testing.T) {
	f := newFixture(t)
	f.run(t, newPod("a", "say=earlier"))
	if _, err := f.Logs(t.Context(), "a", "main", &corev1.PodLogOptions{Previous: true}, io.Discard); err == nil {
		t.Error("a first run has a previous one")
	}
	long := strings.Repeat("x", maxEntryBytes+10)
	pod := newPod("a", "say=one", "say="+long, "say=three")
	all := f.run(t, pod)
	equal(t, all, "one\n"+long+"\nthree\n")
	for want, options := range map[string]corev1.PodLogOptions{
		"earlier\n":        {Previous: true},
		long + "\nthree\n": {TailLines: new(int64(2))},
		"th":               {TailLines: new(int64(1)), LimitBytes: new(int64(2))},
		"":                 {SinceTime: new(metav1.NewTime(time.Now().Add(time.Hour)))},
		all:                {SinceSeconds: new(int64(3600)), Follow: true},
	} {
		equal(t, f.logs(t, pod, options), want)
	}
	var plain string
	for line := range strings.Lines(f.logs(t, pod, corev1.PodLogOptions{Timestamps: true})) {
		stamp, text, _ := strings.Cut(line, " ")
		Must(time.Parse(time.RFC3339Nano, stamp))(t)
		plain += text
	}
	equal(t, plain, all)

	crashing := newPod("b", "say=crashed", "exit=1")
	crashing.Spec.RestartPolicy = corev1.RestartPolicyAlways
	f.run(t, crashing)
	equal(t, f.logs(t, crashing, corev1.PodLogOptions{Previous: true}), "crashed\n")
}

func TestFollowEndsWithTheProcess(t *testing.T) {
	f := newFixture(t)
	f.setSecret(t, "first")
	p := f.start(t, mount(newPod("a", "watch=/keys/token"), corev1.VolumeMount{Name: "secret", MountPath: "/keys"}))
	reader, writer := io.Pipe()
	go func() {
		_, err := f.Logs(t.Context(), "a", "main", &corev1.PodLogOptions{Follow: true}, writer)
		writer.CloseWithError(err)
	}()
	lines := bufio.NewReader(reader)
	equal(t, Must(lines.ReadString('\n'))(t), "first\n")
	f.setSecret(t, "second")
	equal(t, Must(lines.ReadString('\n'))(t), "second\n")
	p.Stop(0)
	equal(t, string(Must(io.ReadAll(lines))(t)), "")
}

func TestLogKeepsOnlyItsEnd(t *testing.T) {
	l := newLog()
	l.readFrom(strings.NewReader("first\n" + strings.Repeat(strings.Repeat("x", 999)+"\n", 2*maxLogBytes/1000) + "last"))
	var kept strings.Builder
	Check(t, l.write(t.Context(), new(corev1.PodLogOptions), &kept))
	if text := kept.String(); len(text) > maxLogBytes || len(text) < maxLogBytes/2 || !strings.HasPrefix(text, "x") || !strings.HasSuffix(text, "\nlast") {
		t.Errorf("%d bytes were kept", len(text))
	}
}
