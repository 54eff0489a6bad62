package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/operator"
	"github.com/crdkit/crdkit/server"
	"github.com/crdkit/crdkit/server/servertest"
)

// TestMain lets the test binary stand in for the program.
func TestMain(m *testing.M) {
	if os.Getenv("RUN_GREETER") != "" {
		main()
		return
	}
	os.Exit(m.Run())
}

func TestGreetsAnybodyButNobody(t *testing.T) {
	ctx, s, kubeconfig := t.Context(), servertest.StartWith(t, server.Options{}), filepath.Join(t.TempDir(), "kubeconfig")
	Check(t, s.WriteKubeconfig(kubeconfig))
	program := exec.CommandContext(ctx, os.Args[0])
	program.Env, program.Stderr = append(os.Environ(), "RUN_GREETER=1", "KUBECONFIG="+kubeconfig), t.Output()
	Check(t, program.Start())
	t.Cleanup(func() { _ = program.Wait() }) // the end of the test's context kills it

	scheme := runtime.NewScheme()
	Check(t, corev1.AddToScheme(scheme))
	operator.Register[Greeting](scheme, schema.GroupVersion{Group: "hello.example", Version: "v1"})
	c := Must(client.New(s.Config(), client.Options{Scheme: scheme}))(t)
	greeting := &Greeting{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "first"}}
	greeting.Spec.Who = "world"
	Eventually(t, "a Greeting can be created", func() error { return c.Create(ctx, greeting) })
	Eventually(t, "the world is greeted", func() error {
		var events corev1.EventList
		Check(t, c.List(ctx, &events, client.MatchingFields{"involvedObject.uid": string(greeting.UID)}))
		return Holds(len(events.Items) == 1 && events.Items[0].Message == "Hello, world")
	})

	for who, refusal := range map[string]string{"nobody": "greet somebody", "": "at least 1 chars"} {
		greeting.Spec.Who = who
		// The server starts to call a webhook a moment after it is registered.
		Eventually(t, "it is refused with "+refusal, func() error {
			if err := c.Update(ctx, greeting, client.DryRunAll); err == nil || !strings.Contains(err.Error(), refusal) {
				return fmt.Errorf("greeting %q gives %w", who, err)
			}
			return nil
		})
	}
}

func TestTheManualShowsThisProgram(t *testing.T) {
	if !strings.Contains(string(Must(os.ReadFile("../../docs/operator.md"))(t)), string(Must(os.ReadFile("main.go"))(t))) {
		t.Error("docs/operator.md does not hold main.go as it is")
	}
}
