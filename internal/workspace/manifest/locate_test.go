package manifest

import (
	"fmt"
	"strings"
	"sync"
	"testing"
)

func TestLocate(t *testing.T) {
	o := read(t, secret+`---
# above
apiVersion: v1
kind: Pod
metadata:
  labels: &labels
    app.kubernetes.io/name: no
    "größe": 'L'
spec:
  a: {b: 1}
  a.b/c: 2
  on: 3
  selector:
    <<: *labels
    own: 4
  same: *labels
  containers:
  - name: a
  - name: "b,]"
    ports:
    - containerPort: 80
      protocol: UDP
    - containerPort: 80
    args: [x, zz]
`)[1]
	for field, want := range map[string]string{
		"":      "7:1+10 found",
		"<nil>": "7:1+10 found",
		"gone":  "7:1+10",
		"metadata.labels[app.kubernetes.io/name]": "11:5+22 found no",
		"metadata.labels.app.kubernetes.io/name":  "11:5+22 found no",
		"metadata.labels[größe]":                  "12:5+7 found",
		"spec.a.b":                                "14:7+1 found 1",
		"spec.a.b/c":                              "15:3+5 found 2",
		"spec.a.b.c":                              "14:7+1",
		"spec[a][b]":                              "14:7+1 found 1",
		"spec.true":                               "16:3+2 found 3",
		"spec.selector.own":                       "19:5+3 found 4",
		"spec.selector[app.kubernetes.io/name]":   "11:5+22 found no",
		"spec.same.größe":                         "12:5+7 found",
		"spec.containers[0].name":                 "22:5+4 found a",
		"spec.containers.0.name":                  "22:5+4 found a",
		"spec.containers[1].image":                "23:5+4",
		"spec.containers[2].name":                 "21:3+10",
		"spec.containers[1].args[1]":              "28:15+2 found zz",
		`spec.containers[1].args[="zz"]`:          "28:15+2 found zz",
		`.spec.containers[name="b,]"].args`:       "28:5+4 found",
		`.spec.containers[name="c"].args`:         "21:3+10",
		`spec.containers[1].ports[containerPort=80,protocol="UDP"]`: "25:7+13 found",
		`spec.containers[1].ports[containerPort=80,protocol="TCP"]`: "27:7+13 found",
	} {
		if got := describeField(o, field); got != want {
			t.Errorf("%s: got %s, want %s", field, got, want)
		}
	}
	if got := o.Locate("spec.a").Excerpt; got != "  a: {b: 1}" {
		t.Errorf("excerpt %q", got)
	}
}

func describeField(o *Object, field string) string {
	p := o.Locate(field)
	text := fmt.Sprintf("%d:%d+%d", p.Line, p.Column, p.Width)
	if node, found := o.Find(field); found {
		text += " found " + node.Unquoted()
	}
	return strings.TrimSpace(text)
}

func TestLocateInOddText(t *testing.T) {
	for _, tt := range []struct{ name, text, want string }{
		{"JSON that YAML refuses", "{\"apiVersion\":\"v1\",\"kind\":\"\\/\\ud83d\\ude00\",\n\t\"é\": [], \"z\": true}", "2:11+3 found true"},
		{"second JSON value on a line", `{} {"z": 1, "kind": "A"}`, "1:5+3 found 1"},
		{"line separator in a string", "kind: \"b\u2028c\"\nz: 1\n", "2:1+1 found 1"},
		{"broken", "\n\nz: [\n", "3:1+1"},
	} {
		objects := read(t, tt.text)
		if got := describeField(objects[len(objects)-1], "z"); got != tt.want {
			t.Errorf("%s: got %s, want %s", tt.name, got, tt.want)
		}
	}
}

// A scan for each look-up would take minutes here.
func TestLocateManyFieldsAtOnce(t *testing.T) {
	const n = 20_000
	var text strings.Builder
	text.WriteString(configMap + "ports:\n")
	for i := range n {
		fmt.Fprintf(&text, "- {protocol: TCP, port: %d}\n", i)
	}
	o := readOne(t, text.String())
	var group sync.WaitGroup
	for half := range 2 {
		group.Go(func() {
			for i := half; i < n; i += 2 {
				if got := o.Locate(fmt.Sprintf(`ports[protocol="TCP",port=%d]`, i)).Line; got != 6+i {
					t.Errorf("port %d is on line %d", i, got)
					return
				}
			}
		})
	}
	group.Wait()
}
