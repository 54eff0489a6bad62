//go:build unix

package crdsource

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"reflect"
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
	if err := registerTwoCRDs(); err != nil {
		log.Fatal(err)
	}
}

func registerTwoCRDs() error {
	cluster, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	for i, plural := range []string{"bs", "as"} {
		if i > 0 {
			time.Sleep(2 * pollInterval) // so that a poll sees only the first
		}
		err := register(cluster, fmt.Appendf(nil, `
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
		if err != nil {
			return err
		}
	}
	return nil
}

func register(cluster *rest.Config, text []byte) error {
	crd := new(apiextensionsv1.CustomResourceDefinition)
	if err := yaml.Unmarshal(text, crd); err != nil {
		return err
	}
	client, err := clientset.NewForConfig(cluster)
	if err != nil {
		return err
	}
	_, err = client.ApiextensionsV1().CustomResourceDefinitions().Create(context.Background(), crd, metav1.CreateOptions{})
	return err
}

// fetchBothCRDs retries, since on a busy machine the second CRD can come later than quietPeriod.
func fetchBothCRDs(t *testing.T, operator string, options Options) (fetched Fetched) {
	t.Helper()
	Eventually(t, "both CRDs are fetched", func() error {
		fetched = Must(Fetch(t.Context(), config.Source{Operator: operator}, options))(t)
		return Holds(len(fetched.Files) == 2)
	})
	return fetched
}

func TestOperatorAndCluster(t *testing.T) {
	here := Options{Folder: t.TempDir()}
	operator := fmt.Sprintf("%s=1 '%s'", actAsOperator, Must(os.Executable())(t))
	fetched := fetchBothCRDs(t, operator, here)
	want := []string{"as.example.com.yaml=" + string(fetched.Files[0].Content), "bs.example.com.yaml=" + string(fetched.Files[1].Content)}
	for text, wanted := range map[string]bool{"kept: here": true, "127.0.0.1": false, "status": false, "last-applied": false, "uid": false} {
		if strings.Contains(want[0], text) != wanted {
			t.Errorf("%q, wanted %v:\n%s", text, wanted, want[0])
		}
	}

	// The pipe reaches its end only when the operator's child is gone.
	path := filepath.Join(here.Folder, "pipe")
	Check(t, syscall.Mkfifo(path, 0o600))
	ended := make(chan error, 1)
	go func() {
		_, err := os.ReadFile(path)
		ended <- err
	}()
	if again := fetchBothCRDs(t, "sleep 120 >pipe & "+operator+"; wait", here); !reflect.DeepEqual(again, fetched) {
		t.Errorf("got %s, want %s", again.Files, fetched.Files)
	}
	select {
	case err := <-ended:
		Check(t, err)
	case <-time.After(time.Minute):
		t.Error("the operator's child is still running")
	}

	cluster := servertest.Start(t)
	here.Cluster = func() (*rest.Config, error) { return cluster, nil }
	wantFailure(t, config.Source{From: "cluster"}, here, "has no CRDs")
	for _, file := range fetched.Files {
		Check(t, register(cluster, file.Content))
	}
	wantFiles(t, config.Source{From: "cluster"}, here, want...)
}

func TestOperatorThatRegistersNothing(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "inherited")
	wantFailure(t, config.Source{Operator: `echo "host=[$KUBERNETES_SERVICE_HOST]" >&2; exit 2`}, Options{},
		"(exit status 2) and registered no CRD\n  host=[]")
}
