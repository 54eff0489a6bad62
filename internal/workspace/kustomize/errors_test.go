package kustomize_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

func TestFailureIsOneSentenceAtItsLine(t *testing.T) {
	const both = "resources:\n- tug.yaml\n- mill.yaml\n"
	const component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"
	const stray = "apiVersion: v1\nkind: Service\nmetadata: {name: nobody}\n"
	for name, c := range map[string]struct {
		files    tree
		at, says string
	}{
		"missing file":         {tree{top: both + "- gone.yaml"}, top + ":4", "gone.yaml does not exist"},
		"folder without one":   {tree{top: both + "- sub", "sub/a.txt": ""}, top + ":4", "unable to find one of"},
		"file outside":         {tree{top: both + "- sub", "sub/" + top: "resources:\n- ../other.yaml", "other.yaml": stray}, "sub/" + top + ":2", "is not in or below"},
		"unknown key":          {tree{top: both + "patchs: []"}, top + ":4", `unknown field "patchs"`},
		"unknown key in base":  {tree{top: both + "- sub", "sub/" + top: "namespace: a\nimages:\n- name: a\n  tag: b"}, "sub/" + top + ":4", `unknown field "tag"`},
		"key in wrong place":   {tree{top: both + "images:\n- name: a\npatches:\n- path: tug.yaml\n- path: tug.yaml\n  name: a"}, top + ":9", `unknown field "name"`},
		"wrong type":           {tree{top: both + "images:\n- name: mill\n  newTag: 1.5"}, top + ":6", "cannot unmarshal number"},
		"wrong type of list":   {tree{top: both + "patches:\n- p.yaml"}, top + ":5", "cannot unmarshal string"},
		"wrong kind":           {tree{top: both + "kind: Customization"}, top + ":4", "kind should be"},
		"not YAML":             {tree{top: both + "namespace: a: b\n"}, top + ":4", "mapping values"},
		"empty":                {tree{top: "# nothing\n"}, top + ":1", "empty"},
		"two kustomizations":   {tree{top: both, "kustomization.yml": both}, top + ":1", "multiple kustomization files under: ."},
		"resource is not YAML": {tree{top: both + "- a.yaml", "a.yaml": stray + "---\nkind: A\nb: c: d\n"}, "a.yaml:6", "mapping values"},
		"repeated key":         {tree{top: both + "- a.yaml", "a.yaml": stray + "metadata: {name: b}\n"}, "a.yaml:4", "metadata"},
		"no kind":              {tree{top: both + "- a.yaml", "a.yaml": "replicas: 1\n"}, "a.yaml:1", "not a Kubernetes manifest"},
		"no name":              {tree{top: both + "- a.yaml", "a.yaml": "apiVersion: v1\nkind: Service\nmetadata: {}\n"}, "a.yaml:1", "missing metadata.name"},
		"object twice":         {tree{top: both + "- a.yaml", "a.yaml": service}, top + ":4", "already registered id: Service"},
		"twice, through base":  {tree{top: both + "- sub", "sub/a.yaml": service, "sub/" + top: "resources: [a.yaml]"}, top + ":4", "already registered id: Service"},
		"cycle":                {tree{top: both + "- sub", "sub/" + top: "resources:\n- .."}, top + ":4", "cycle detected"},
		"patch has no target":  {tree{top: both + "patches:\n- path: tug.yaml\n- path: p.yaml", "p.yaml": stray}, top + ":6", "Service.v1/nobody"},
		"patch is not YAML":    {tree{top: both + "patches:\n- path: p.yaml", "p.yaml": stray + "a: b: c\n"}, "p.yaml:4", "mapping values"},
		"inline is not YAML":   {tree{top: both + "patches:\n- patch: |\n    kind: A\n    a: b: c\n"}, top + ":5", "unable to parse"},
		"JSON patch":           {tree{top: both + "patches:\n- target: {kind: Service}\n  patch: |\n    - {op: replace, path: /spec/a/b, value: 1}"}, top + ":5", "/spec/a/b"},
		"JSON patch alone":     {tree{top: both + "patches:\n- patch: |\n    - {op: remove, path: /spec}"}, top + ":5", "must specify a target"},
		"replicas":             {tree{top: both + "replicas:\n- {name: mill, count: 1}\n- {name: mil, count: 1}"}, top + ":6", "mil does not match"},
		"replacement":          {tree{top: both + "replacements:\n- source: {kind: Job}\n  targets: [{select: {kind: Service}}]"}, top + ":5", "nothing selected by Job"},
		"merge into nothing":   {tree{top: both + "configMapGenerator:\n- {name: a}\n- {name: b, behavior: merge}"}, top + ":6", "ConfigMap b does not exist"},
		"bad literal":          {tree{top: both + "configMapGenerator:\n- {name: a, literals: [alone]}"}, top + ":5", "expected key=value"},
		"var":                  {tree{top: both + "vars:\n- {name: A, objref: {apiVersion: v1, kind: Pod, name: a}}"}, top + ":5", "cannot be mapped"},
		"in a component":       {tree{top: both + "components: [c]", "c/p.yaml": stray, "c/" + top: component + "patches:\n- path: p.yaml"}, "c/" + top + ":4", "nobody"},
		"component as base":    {tree{top: both + "- c", "c/" + top: component + "namespace: a"}, top + ":4", "Component"},
		"two bases down": {
			tree{top: both + "- a", "a/" + top: "resources: [b]", "a/b/p.yaml": stray, "a/b/" + top: "namespace: a\npatches:\n- path: p.yaml"}, "a/b/" + top + ":3", "nobody",
		},
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, c.files)
			if _, err := kustomizeBuild("."); err == nil {
				t.Fatal("kustomize builds it")
			}
			built, _ := render(t)
			if len(built.Findings) != 1 {
				t.Fatalf("got %+v, want one finding", built.Findings)
			}
			f := built.Findings[0]
			if at := fmt.Sprintf("%s:%d", f.File, f.Line); at != c.at || !strings.Contains(f.Message, c.says) {
				t.Errorf("got %s: %s\nwant %s and %q", at, f.Message, c.at, c.says)
			}
			if len(f.Message) > 200 || strings.Contains(f.Message, "\n") || strings.Contains(f.Message, "accumulat") || strings.Contains(f.Message, "TestFailure") {
				t.Errorf("this is not one short sentence with relative paths: %s", f.Message)
			}
		})
	}
}

// laughs is a small document whose aliases expand to 9^12 values.
func laughs() string {
	text := "apiVersion: v1\nkind: Service\nmetadata: {name: tug}\na0: &a0 [x]\n"
	for i := range 12 {
		text += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	return text
}

func TestLimitsHoldInsideBuilds(t *testing.T) {
	const tug = "resources: [tug.yaml]\n"
	quoted := fmt.Sprintf("%q", laughs())
	transformer := "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: p}\npatch: " + quoted
	for name, c := range map[string]struct {
		files tree
		file  string
	}{
		"resource":           {tree{top: "resources: [a.yaml]", "a.yaml": laughs()}, "a.yaml"},
		"resource and data":  {tree{top: "resources: [a.yaml]\nconfigMapGenerator: [{name: a, files: [a.yaml]}]", "a.yaml": laughs()}, "a.yaml"},
		"patch":              {tree{top: tug + "patches: [{path: a.yaml}]", "a.yaml": laughs()}, "a.yaml"},
		"inline patch":       {tree{top: tug + "patches: [{patch: " + quoted + "}]"}, top},
		"inline merge patch": {tree{top: tug + "patchesStrategicMerge: [" + quoted + "]"}, top},
		"transformer":        {tree{top: tug + "transformers: [a.yaml]", "a.yaml": transformer}, "a.yaml"},
		"inline transformer": {tree{top: tug + fmt.Sprintf("transformers: [%q]", transformer)}, top},
		"kustomization":      {tree{top: laughs()[strings.Index(laughs(), "a0"):]}, top},
		"large document":     {tree{top: "resources: [a.yaml]", "a.yaml": service + "a: " + strings.Repeat("x", manifest.MaxDocumentBytes)}, "a.yaml"},
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, c.files)
			built, _ := render(t)
			if len(built.Findings) != 1 || built.Findings[0].Rule != manifest.RuleLimit || built.Findings[0].File != c.file {
				t.Errorf("got %+v, want one limit in %s", built.Findings, c.file)
			}
		})
	}
}

func TestDataIsNotHeldToYAMLsLimits(t *testing.T) {
	enter(t, tree{top: "configMapGenerator: [{name: a, files: [a.yaml]}]", "a.yaml": laughs()})
	if built, objects := render(t); kindsOf(objects) != "ConfigMap" {
		t.Errorf("it is %s: %s", built.Status, built.Reason)
	}
}

func TestPatchCannotDoubleAnObjectWithoutEnd(t *testing.T) {
	var patch strings.Builder
	for i := range 60 {
		fmt.Fprintf(&patch, "- {op: copy, from: /spec, path: /spec/a%d}\n", i)
	}
	enter(t, tree{top: "resources: [tug.yaml]\npatches:\n- {path: p.yaml, target: {kind: Service}}", "p.yaml": patch.String()})
	if built, _ := render(t); len(built.Findings) != 1 || built.Findings[0].Line != 3 || !strings.Contains(built.Reason, "exceeding the limit") {
		t.Errorf("got %+v", built.Findings)
	}
}

func TestNoErrorHoldsASecret(t *testing.T) {
	const value = "hush-hush-9731"
	const secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: key}\nstringData: {password: " + value + "}\n"
	const flow = "{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {password: " + value + "}}"
	const uses = "resources: [s.yaml]\n"
	for name, files := range map[string]tree{
		"literal with no key":    {top: "secretGenerator: [{name: a, literals: [" + value + "]}]"},
		"repeated literal":       {top: "secretGenerator: [{name: a, literals: [A=" + value + ", A=" + value + "]}]"},
		"merge into nothing":     {top: "secretGenerator: [{name: a, behavior: merge, literals: [A=" + value + "]}]"},
		"beside a missing file":  {top: "secretGenerator: [{name: a, files: [gone], literals: [A=" + value + "]}]"},
		"beside an unknown key":  {top: "secretGenerator: [{name: a, literal: [A=" + value + "]}]"},
		"literals as a string":   {top: "secretGenerator: [{name: a, literals: A=" + value + "}]"},
		"env file is not UTF-8":  {top: "secretGenerator: [{name: a, envs: [a.env]}]", "a.env": "A=" + value + "\xff\n"},
		"repeated line":          {top: "secretGenerator: [{name: a, envs: [a.env]}]", "a.env": value + "\n" + value + "\n"},
		"no name":                {top: uses, "s.yaml": strings.Replace(secret, "name: key", "", 1)},
		"no kind":                {top: uses, "s.yaml": strings.Replace(secret, "kind: Secret\n", "", 1)},
		"not YAML":               {top: uses, "s.yaml": secret + "data: {a: *" + value + "}\n"},
		"wrong tag":              {top: uses, "s.yaml": secret + "data: {a: !!int " + value + "}\n"},
		"repeated key":           {top: uses, "s.yaml": secret + "stringData: {password: " + value + "}\n"},
		"twice":                  {top: uses, "s.yaml": secret + "---\n" + secret},
		"name conflict":          {top: uses + "namespace: a", "s.yaml": secret + "---\n" + strings.Replace(secret, "key}", "key, namespace: b}", 1)},
		"patch with no target":   {top: "resources: [tug.yaml]\npatches:\n- patch: '" + flow + "'"},
		"merge with no target":   {top: "resources: [tug.yaml]\npatchesStrategicMerge:\n- '" + flow + "'"},
		"patch is not YAML":      {top: "resources: [tug.yaml]\npatches:\n- patch: '" + flow + "]'"},
		"patch of another shape": {top: uses + "patches: [{path: p.yaml}]", "s.yaml": secret, "p.yaml": strings.Replace(secret, "{password: "+value+"}", "["+value+"]", 1)},
		"JSON patch":             {top: uses + "patches:\n- {target: {kind: Secret}, patch: '[{op: test, path: /stringData/password, value: not-" + value + "}]'}", "s.yaml": secret},
		"replacement":            {top: uses + "replacements: [{source: {kind: Secret, fieldPath: stringData.password, options: {delimiter: /, index: 3}}, targets: [{select: {kind: Secret}}]}]", "s.yaml": secret},
		"through a string":       {top: uses + "labels: [{pairs: {a: b}, fields: [{path: stringData/password/a, create: true}]}]", "s.yaml": secret},
		"plugin":                 {top: "generators:\n- '{apiVersion: builtin, kind: SecretGenerator, metadata: {name: a}, literals: [" + value + "]}'"},
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, files)
			built, _ := render(t)
			if _, failed := built.FirstError(); !failed {
				t.Fatalf("it is %s", built.Status)
			}
			all := fmt.Sprintf("%+v %s %s", built.Findings, built.Reason, built.Hint)
			asBytes := strings.Trim(fmt.Sprintf("%d", []byte(value)), "[]")
			for _, form := range []string{value, base64.StdEncoding.EncodeToString([]byte(value)), asBytes} {
				if strings.Contains(all, form) {
					t.Errorf("the value is in %s", all)
				}
			}
		})
	}
}
