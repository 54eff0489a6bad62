//go:build unix

package crdsource

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/crdkit/crdkit/internal/cli/config"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/server/servertest"
)

const actAsOperator = "CRDSOURCE_TEST_OPERATOR"

func TestMain(m *testing.M) {
	if os.Getenv(actAsOperator) == "" {
		os.Exit(m.Run())
	}
	cluster := Must(clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG")))
	for _, plural := range []string{"bs", "as"} {
		register(cluster, fmt.Appendf(nil, `
metadata:
  name: %s.example.com
  annotations: {kept: here, kubectl.kubernetes.io/last-applied-configuration: "{}"}
spec:
  group: example.com
  scope: Cluster
  names: {plural: %[1]s, kind: Kind%[1]s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {url: %q}}
`, plural, cluster.Host+"/convert"))
		time.Sleep(2 * pollInterval)
	}
}

func register(cluster *rest.Config, text []byte) {
	crd := new(apiextensionsv1.CustomResourceDefinition)
	Check(yaml.Unmarshal(text, crd))
	Must(clientset.NewForConfigOrDie(cluster).ApiextensionsV1().CustomResourceDefinitions().Create(context.Background(), crd, metav1.CreateOptions{}))
}

func TestOperatorAndCluster(t *testing.T) {
	here := Options{Folder: t.TempDir()}
	operator := fmt.Sprintf("%s=1 '%s'", actAsOperator, Must(os.Executable()))
	fetched := Must(Fetch(t.Context(), config.Source{Operator: operator}, here))
	if len(fetched.Files) != 2 {
		t.Fatalf("got %s", fetched.Files)
	}
	want := []string{"as.example.com.yaml=" + string(fetched.Files[0].Content), "bs.example.com.yaml=" + string(fetched.Files[1].Content)}
	for text, wanted := range map[string]bool{"kept: here": true, "127.0.0.1": false, "status": false, "last-applied": false, "uid": false} {
		if strings.Contains(want[0], text) != wanted {
			t.Errorf("%q, wanted %v:\n%s", text, wanted, want[0])
		}
	}

	// The pipe reaches its end only when the operator's child is gone.
	path := filepath.Join(here.Folder, "pipe")
	Check(syscall.Mkfifo(path, 0o600))
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		pipe := Must(os.Open(path))
		Must(io.ReadAll(pipe))
		Check(pipe.Close())
	}()
	wantFiles(t, config.Source{Operator: "sleep 120 >pipe & " + operator + "; wait"}, here, want...)
	select {
	case <-ended:
	case <-time.After(10 * time.Second):
		t.Error("the operator's child is still running")
	}

	cluster := servertest.Start(t)
	here.Cluster = func() (*rest.Config, error) { return cluster, nil }
	wantFailure(t, config.Source{From: "cluster"}, here, "has no CRDs")
	for _, file := range fetched.Files {
		register(cluster, file.Content)
	}
	wantFiles(t, config.Source{From: "cluster"}, here, want...)
}

func TestOperatorThatRegistersNothing(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "inherited")
	wantFailure(t, config.Source{Operator: `echo "host=[$KUBERNETES_SERVICE_HOST]" >&2; exit 2`}, Options{},
		"(exit status 2) and registered no CRD\n  host=[]")
}
