package server_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/testkit/stock"
	"github.com/crdkit/crdkit/server"
)

const (
	noteCRD    = "testdata/crds/notes.yaml"
	asServer   = "CRDKIT_TEST_SERVE"
	kubeconfig = "CRDKIT_TEST_KUBECONFIG"
)

func TestMain(m *testing.M) {
	stock.Main()
	if len(os.Args) == 5 && os.Args[1] == asOperator {
		log.Fatal(runOperator(context.Background(), os.Args[2], os.Args[3], os.Args[4]))
	}
	if encoded := os.Getenv(asServer); encoded != "" {
		if err := serveUntilStdinCloses(encoded); err != nil {
			log.Fatal(err)
		}
		os.Exit(0)
	}
	os.Exit(m.Run())
}

func serveUntilStdinCloses(encodedOptions string) error {
	var options server.Options
	if err := json.Unmarshal([]byte(encodedOptions), &options); err != nil {
		return err
	}
	s, err := server.Start(context.Background(), options)
	if err != nil {
		return err
	}
	if err := s.WriteKubeconfig(os.Getenv(kubeconfig)); err != nil {
		return err
	}
	fmt.Println("ready")
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// process is a server that can be killed.
type process struct {
	config  *rest.Config
	command *exec.Cmd
}

func spawn(t *testing.T, options server.Options) process {
	t.Helper()
	folder := t.TempDir()
	path := filepath.Join(folder, "kubeconfig")
	p := process{command: exec.Command(Must(os.Executable())(t))}
	p.command.Env = append(os.Environ(), asServer+"="+string(Must(json.Marshal(options))(t)), kubeconfig+"="+path, "TMPDIR="+folder)
	p.command.Stderr = t.Output()
	Must(p.command.StdinPipe())(t)
	output := Must(p.command.StdoutPipe())(t)
	Check(t, p.command.Start())
	t.Cleanup(p.kill)
	if _, err := bufio.NewReader(output).ReadString('\n'); err != nil {
		t.Fatalf("the server did not start: %v", err)
	}
	p.config = Must(clientcmd.BuildConfigFromFlags("", path))(t)
	p.config.QPS = -1
	return p
}

func (p process) kill() {
	_ = p.command.Process.Kill()
	_ = p.command.Wait()
}

var (
	noteResource = schema.GroupVersionResource{Group: "desk.example", Version: "v1", Resource: "notes"}
	crdResource  = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
)

func notes(config *rest.Config, namespace string) dynamic.ResourceInterface {
	return dynamic.NewForConfigOrDie(config).Resource(noteResource).Namespace(namespace)
}

func note(name, text string) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "desk.example/v1", "kind": "Note", "metadata": map[string]any{"name": name}, "text": text,
	}}
}

func parse(t *testing.T, text string) *unstructured.Unstructured {
	object := new(unstructured.Unstructured)
	Check(t, yaml.Unmarshal([]byte(text), object))
	return object
}

// installNotes creates the CRD as a client would, and then its first object.
func installNotes(t *testing.T, config *rest.Config, first *unstructured.Unstructured) (created *unstructured.Unstructured) {
	t.Helper()
	Must(dynamic.NewForConfigOrDie(config).Resource(crdResource).Create(t.Context(), parse(t, string(Must(os.ReadFile(noteCRD))(t))), metav1.CreateOptions{}))(t)
	Eventually(t, "a Note can be created", func() (err error) {
		created, err = notes(config, "default").Create(t.Context(), first, metav1.CreateOptions{})
		return err
	})
	return created
}

// gone takes the results of a Get, and returns nil if the object was not found.
func gone[T any](_ T, err error) error {
	if err == nil {
		return errors.New("it is still there")
	}
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
