package operator_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/operator"
)

func TestWrittenCRDsReadBackTheSame(t *testing.T) {
	ctx, first, second := t.Context(), t.TempDir(), t.TempDir()
	Check(t, operator.WriteCRDs(ctx, first, operator.DefaultCRDFactory{}, scheme, &Plant{}, &OldPlant{}))
	Check(t, operator.WriteCRDs(ctx, second, operator.FileCRDFactory{FS: os.DirFS(first)}, nil))
	read := func(folder string) string {
		return string(Must(os.ReadFile(filepath.Join(folder, "garden.example_plants.yaml")))(t))
	}
	if diff := cmp.Diff(read(first), read(second)); diff != "" {
		t.Error(diff)
	}
	misspelt := fstest.MapFS{"a.yaml": {Data: []byte(strings.Replace(handWrittenCRD, "scope:", "scop:", 1))}}
	if _, err := (operator.FileCRDFactory{FS: misspelt}).CRDs(ctx, nil); err == nil || !strings.Contains(err.Error(), "a.yaml:1") {
		t.Errorf("a misspelt field gives %v", err)
	}
}
