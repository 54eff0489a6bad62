// Package exampletest holds the steps that the examples' tests share.
package exampletest

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdkit/crdkit/check"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/operator"
)

var update = flag.Bool("update", false, "write the CRDs again from their types")

// CRDsAreCurrent fails if a folder does not hold exactly the CRDs of the types.
func CRDsAreCurrent(t *testing.T, folder string, scheme *runtime.Scheme, types ...client.Object) {
	t.Helper()
	fresh := t.TempDir()
	if *update {
		fresh = folder
	}
	if err := operator.WriteCRDs(t.Context(), fresh, operator.DefaultCRDFactory{}, scheme, types...); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(contents(folder), contents(fresh)); diff != "" {
		t.Errorf("%s is out of date; run the test with -update (-committed +current):\n%s", folder, diff)
	}
}

func contents(folder string) map[string]string {
	files := map[string]string{}
	for _, path := range Must(filepath.Glob(filepath.Join(folder, "*"))) {
		files[filepath.Base(path)] = string(Must(os.ReadFile(path)))
	}
	return files
}

// ManifestsAreValid fails unless crdkit check finds every object valid.
func ManifestsAreValid(t *testing.T, paths ...string) {
	t.Helper()
	report, err := check.Run(t.Context(), paths, check.Options{ServerSide: true, Policies: true})
	if err != nil {
		t.Fatal(err)
	}
	for _, object := range report.Objects {
		if object.Status == check.Invalid || object.Status == check.Unchecked {
			t.Errorf("%s: %s %s is %s: %+v", object.File, object.Kind, object.Name, object.Status, object.Findings)
		}
	}
}

// AsServiceAccount returns access with only a ServiceAccount's token.
func AsServiceAccount(t *testing.T, admin *rest.Config, namespace, name string) *rest.Config {
	t.Helper()
	token, err := kubernetes.NewForConfigOrDie(admin).CoreV1().ServiceAccounts(namespace).CreateToken(t.Context(), name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		t.Fatal(err)
	}
	config := rest.AnonymousClientConfig(admin)
	config.BearerToken = token.Status.Token
	return config
}
