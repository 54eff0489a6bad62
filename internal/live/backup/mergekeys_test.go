package backup

import (
	"maps"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	. "github.com/crdkit/crdkit/internal/testkit"
)

// Earlier releases wrote backups with sigs.k8s.io/yaml.
func TestAnUnquotedMergeKeyInAnOldBackupIsAKey(t *testing.T) {
	values := []any{"shift left", "*a", "{a}", "a\n<<: b\n<<: *c\n", strings.Repeat("a <<: ", 40), true, nil, []any{}, map[string]any{}, map[string]any{"a": "b"}}
	for _, value := range values {
		fields := map[string]any{"<<": value, "<<<": value, "a": "own"}
		nested := maps.Clone(fields)
		nested["<<"] = []any{fields, []any{fields}}
		want := map[string]any{"fields": fields, "nested": nested}
		got, err := unmarshalWithoutMerges(Must(yaml.Marshal(want))(t))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
}

func TestAMergeAddedByHandIsAMerge(t *testing.T) {
	for _, merged := range []string{" *a", " [*a]", "\n  - *a", " {k: v}", " &b {k: v}"} {
		got, err := unmarshalWithoutMerges([]byte("a: &a {k: v}\nb:\n  <<:" + merged + "\n"))
		if diff := cmp.Diff(map[string]any{"k": "v"}, got["b"]); err != nil || diff != "" {
			t.Error(merged, err, diff)
		}
	}
}
