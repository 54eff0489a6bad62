package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/crdkit/crdkit/internal/report"
)

func TestSecretValuesAreNeverShown(t *testing.T) {
	const inline = `{"apiVersion":"v1","kind":"Secret","data":{"a":"hunter2"}}`
	for name, text := range map[string]string{
		"plain":              secret + "data:\n  a: hunter2\n",
		"repeated key":       secret + "data: {a: hunter2, a: hunter2}\n",
		"does not parse":     secret + "data:\n  a: hunter2: x\n",
		"unknown anchor":     secret + "data:\n  a: *hunter2\n",
		"own anchor":         secret + "data: &hunter2\n  a: *hunter2\n",
		"tag":                secret + "data:\n  a: !!int hunter2\n",
		"map as key":         secret + "data:\n  a: {{hunter2}}\n",
		"null key":           secret + "data: {~: hunter2}\n",
		"encoding":           secret + "data:\n  a: hunter2\xfc\n",
		"separator":          "--- " + inline,
		"kind forgotten":     "data: {a: hunter2}\napiVersion: v1\n",
		"kind overwritten":   "data: {a: hunter2}\n" + secret + configMap,
		"left over":          configMap + "...\n" + inline,
		"one line of JSON":   jsonNamespace + inline + jsonNamespace,
		"broken JSON":        strings.Replace(inline, `"hunter2"`, `"x" hunter2`, 1),
		"in a list":          `{"apiVersion":"v1","kind":"List","items":[` + jsonNamespace + "," + inline + "]}",
		"in a typed list":    "apiVersion: v1\nkind: SecretList\nitems:\n- data: {a: hunter2}\n",
		"in a broken list":   listHead + "- kind: Secret\n  data: {a: hunter2]\n",
		"nested":             configMap + "data:\n  a: hunter2\n  kind: Secret\n  data: {a: hunter2}\n",
		"quoted in a string": configMap + "data:\n  a: '" + inline + "'\n",
	} {
		objects := read(t, text)
		if len(objects) == 0 {
			t.Errorf("%s: no objects", name)
		}
		for _, o := range objects {
			if shown := fmt.Sprint(o.Findings, o.Locate(""), o.Locate("data"), o.Locate("data.a")); strings.Contains(shown, "hunter2") {
				t.Errorf("%s: %s", name, shown)
			}
		}
	}
}

func TestOnlySecretsAreSensitive(t *testing.T) {
	objects := read(t, secret+"---\n"+configMap+"refs:\n- {kind: Secret, name: key}\n")
	if !objects[0].Sensitive() || objects[1].Sensitive() || objects[1].Locate("refs[0]").Excerpt == "" {
		t.Error("want the Secret hidden and the reference to it shown")
	}
}

func encrypted(declared string) string {
	return "ENC[AES256_GCM,data:dGVh,iv:dGVh,tag:dGVh,type:" + declared + "]"
}

func TestSOPS(t *testing.T) {
	metadata := "sops:\n  version: 3.10.0\n  mac: " + encrypted("str") + "\n"
	o := readOne(t, configMap+"spec:\n  s: "+encrypted("str")+"\n  open: x\n  list:\n  - "+encrypted("comment")+
		"\n  - i: "+encrypted("int")+"\n  - "+encrypted("bool")+"\n  - "+encrypted("float")+"\n"+metadata)
	want := map[string]any{"s": StandIn, "open": "x", "list": []any{map[string]any{"i": int64(1)}, false, 1.5}}
	if diff := cmp.Diff(want, o.Content["spec"]); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"spec.list[0].i", "spec.list[1]", "spec.list[2]", "spec.s"}, o.Encrypted); diff != "" {
		t.Error(diff)
	}
	if _, kept := o.Content["sops"]; kept || !o.Sensitive() {
		t.Errorf("metadata kept: %v, sensitive: %v", kept, o.Sensitive())
	}
	if got := o.Locate("spec.list[0].i"); got != (report.Position{Line: 10, Column: 5, Width: 1}) {
		t.Errorf("got %+v", got)
	}

	if o := readOne(t, configMap+"sops: {version: 3}\na: "+encrypted("str")); o.Content["sops"] == nil || o.Encrypted != nil {
		t.Errorf("a field named sops was taken for metadata: %v", o.Content)
	}
	if o := readOne(t, "apiVersion: "+encrypted("str")+"\nkind: "+encrypted("str")+"\n"+metadata); !strings.Contains(o.Skip, "SOPS") {
		t.Errorf("a fully encrypted file gave %q", summarize([]*Object{o}))
	}
}
