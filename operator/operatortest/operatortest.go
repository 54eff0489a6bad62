// Package operatortest holds checks for an operator's own tests. It needs no API
// server, and links none.
package operatortest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdkit/crdkit/operator"
)

const updateVariable = "CRDKIT_UPDATE_CRDS"

// CRDsAreCurrent fails the test unless a folder holds the files that
// [operator.WriteCRDs] would write there, and no other CRD. Files that hold no CRD,
// such as a kustomization, are ignored.
//
// With CRDKIT_UPDATE_CRDS=1 in the environment it writes the files first. It never
// deletes one.
func CRDsAreCurrent(t testing.TB, folder string, factory operator.CRDFactory, scheme *runtime.Scheme, types ...client.Object) {
	t.Helper()
	write := func(folder string) {
		t.Helper()
		if err := operator.WriteCRDs(t.Context(), folder, factory, scheme, types...); err != nil {
			t.Fatalf("writing the CRDs: %v", err)
		}
	}
	fresh := t.TempDir()
	write(fresh)
	current := readFiles(t, fresh)
	if len(current) == 0 {
		t.Fatal("the factory made no CRD, so there is nothing to compare")
	}
	if os.Getenv(updateVariable) == "1" {
		write(folder)
	}
	saved := readFiles(t, folder)
	for name, want := range current {
		if got, ok := saved[name]; !ok {
			t.Errorf("%s is missing; run the test with %s=1 to write it", filepath.Join(folder, name), updateVariable)
		} else if got != want {
			t.Errorf("%s is out of date; run the test with %s=1 to write it (-saved +current):\n%s", filepath.Join(folder, name), updateVariable, cmp.Diff(got, want))
		}
	}
	for name, text := range saved {
		if _, ok := current[name]; ok {
			continue
		}
		file := operator.FileCRDFactory{FS: fstest.MapFS{name: {Data: []byte(text)}}}
		if crds, _ := file.CRDs(t.Context(), scheme); len(crds) > 0 { // any other file gives an error
			t.Errorf("%s holds the CRD %s, and is not one of the program's files; delete it", filepath.Join(folder, name), crds[0].Name)
		}
	}
}

// readFiles returns the text of a folder's files by name, with Unix line endings.
func readFiles(t testing.TB, folder string) map[string]string {
	t.Helper()
	entries, err := os.ReadDir(folder)
	if err != nil && !os.IsNotExist(err) {
		t.Fatal(err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		if entry.IsDir() {
			continue
		}
		text, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		if err != nil {
			t.Fatal(err)
		}
		files[entry.Name()] = strings.ReplaceAll(string(text), "\r\n", "\n")
	}
	return files
}
