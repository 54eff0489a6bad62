package check_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"pgregory.net/rapid"

	"github.com/crdkit/crdkit/check"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/testkit/stock"
)

// kubectlUpdate is an object as it was applied, and as it is to be.
type kubectlUpdate struct{ previous, wanted *unstructured.Unstructured }

func TestPreviousAgreesWithKubectlApply(t *testing.T) {
	NeedProgram(t, "kubectl")
	config := stock.Start(t, "--disable-admission-plugins=ServiceAccount")
	newOracle(t, config)
	home := t.TempDir()
	kubeconfig := filepath.Join(home, "kubeconfig")
	Check(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: config.Host, InsecureSkipTLSVerify: true}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {Token: config.BearerToken}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}, kubeconfig))

	for mode, flags := range map[string][]string{"client": nil, "server": {"--server-side", "--force-conflicts"}} {
		t.Run(mode+"-side", func(t *testing.T) {
			// One kubectl takes many objects. It goes on after an error, and prints the names of those that it applied.
			apply := func(folder string, more ...string) (applied []string, errors string) {
				command := exec.CommandContext(t.Context(), "kubectl", slices.Concat([]string{"apply", "-o", "name", "-f", folder}, flags, more)...)
				var stderr bytes.Buffer
				command.Env, command.Stderr = append(os.Environ(), "HOME="+home, "KUBECONFIG="+kubeconfig), &stderr
				stdout, _ := command.Output() // it exits 1 if any object is refused
				for _, line := range strings.Fields(string(stdout)) {
					applied = append(applied, filepath.Base(line))
				}
				return applied, stderr.String()
			}
			previous, wanted := t.TempDir(), t.TempDir()
			updates := map[string]kubectlUpdate{}
			for i, update := range kubectlUpdates(t) {
				name := fmt.Sprintf("%s-%03d", mode, i)
				updates[name] = update
				for folder, object := range map[string]*unstructured.Unstructured{previous: update.previous, wanted: update.wanted} {
					object.SetName(name)
					WriteFile(t, filepath.Join(folder, name+".json"), string(encode(t, object)))
				}
			}
			if stored, errors := apply(previous); len(stored) != len(updates) {
				t.Fatalf("kubectl stored %d of %d objects:\n%.2000s", len(stored), len(updates), errors)
			}
			applied, errors := apply(wanted, "--dry-run=server")
			if len(applied) < len(updates)/5 || len(applied) > len(updates)*4/5 {
				t.Fatalf("kubectl applied %d of %d objects, which shows little:\n%.2000s", len(applied), len(updates), errors)
			}
			report := Must(check.Run(t.Context(), []string{wanted}, check.Options{CRDs: []string{"testdata/crds.yaml"}, Previous: previous, ServerSide: flags != nil}))(t)
			if len(report.Objects) != len(updates) {
				t.Fatalf("crdkit judged %d of %d objects", len(report.Objects), len(updates))
			}
			for _, got := range report.Objects {
				if want := slices.Contains(applied, got.Name); want != (got.Status == check.Valid) {
					update := updates[got.Name]
					t.Errorf("kubectl applies it: %t\nprevious: %.1000s\nwanted: %.1000s\ncrdkit: %s %.1000s",
						want, encode(t, update.previous), encode(t, update.wanted), got.Status, fmt.Sprint(got.Findings))
				}
			}
		})
	}
}

// kubectlUpdates are seeded mistakes in the samples, changes of version, and sizes around the limit on annotations.
func kubectlUpdates(t *testing.T) (updates []kubectlUpdate) {
	for _, sample := range readObjects(t, "testdata/valid.yaml") {
		if sample.GetKind() == "CustomResourceDefinition" {
			continue // its name cannot be chosen
		}
		sample.SetManagedFields(nil)
		mistakes := rapid.Custom(func(t *rapid.T) *unstructured.Unstructured { return withTypos(t, sample) })
		for range 12 {
			updates = append(updates, kubectlUpdate{sample.DeepCopy(), mistakes.Example(len(updates))})
		}
	}
	pairs := readObjects(t, "testdata/updates.yaml")
	for pair := range slices.Chunk(pairs, 2) {
		updates = append(updates, kubectlUpdate{pair[0], pair[1]})
	}
	// The annotation holds the rest of the object too, so the limit is among these sizes.
	const annotation = "kubectl.kubernetes.io/last-applied-configuration" +
		`{"apiVersion":"v1","data":{"a":""},"kind":"ConfigMap","metadata":{"annotations":{},"name":"client-000","namespace":"default"}}`
	configMap := func(size int) *unstructured.Unstructured {
		return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "data": map[string]any{"a": strings.Repeat("a", size)}}}
	}
	for offset := -2; offset <= 1; offset++ {
		updates = append(updates, kubectlUpdate{configMap(1), configMap(apivalidation.TotalAnnotationSizeLimitB - len(annotation) + offset)})
	}
	return updates
}
