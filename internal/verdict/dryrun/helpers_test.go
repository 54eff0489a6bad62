package dryrun_test

import (
	"os"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/crdkit/crdkit/internal/release"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/testkit/stock"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
)

func TestMain(m *testing.M) {
	stock.Main()
	os.Exit(m.Run())
}

func newServer(t *testing.T) *dryrun.Server { return Must(dryrun.New(release.Settings{}))(t) }

func parse(t *testing.T, text string) (content map[string]any) {
	t.Helper()
	if text != "" {
		Check(t, yaml.Unmarshal([]byte(text), &content))
	}
	return content
}

// manifest is an object named "a", with its other fields in YAML's flow style.
func manifest(apiVersion, kind, fields string) string {
	return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: a}, " + fields + "}"
}

func kiln(spec string) string { return manifest("example.com/v1", "Kiln", "spec: "+spec) }

func job(container string) string {
	return manifest("batch/v1", "Job", "spec: {template: {spec: {restartPolicy: Never, containers: [{"+container+"}]}}}")
}

func kilnCRD(specSchema string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: kilns.example.com},
  spec: {group: example.com, scope: Namespaced, names: {plural: kilns, kind: Kiln}, versions: [{name: v1, served: true, storage: true,
    schema: {openAPIV3Schema: {type: object, properties: {spec: ` + specSchema + `}}}}]}}`
}

var kilnKind = schema.GroupKind{Group: "example.com", Kind: "Kiln"}

func prepare(t *testing.T, s *dryrun.Server, crd string, trusted bool) *dryrun.Definition {
	content := parse(t, crd)
	return s.Prepare(dryrun.CRD{Kind: kilnKind, Trusted: trusted, Content: func() (map[string]any, error) { return content, nil }})
}

// withKilns is a new server that defines Kiln.
func withKilns(t *testing.T, specSchema string) *dryrun.Server {
	s := newServer(t)
	s.Define(prepare(t, s, kilnCRD(specSchema), true))
	return s
}

func sourceOf(t *testing.T, manifests ...string) dryrun.Source {
	return func(kind schema.GroupKind) (found []map[string]any, _ error) {
		for _, text := range manifests {
			if object := (unstructured.Unstructured{Object: parse(t, text)}); object.GroupVersionKind().GroupKind() == kind {
				found = append(found, object.Object)
			}
		}
		return found, nil
	}
}

// judge sends a manifest, over a previous one unless that is empty.
func judge(t *testing.T, s *dryrun.Server, previous, text string, request dryrun.Request) dryrun.Answer {
	t.Helper()
	request.Content, request.Previous = parse(t, text), parse(t, previous)
	object := unstructured.Unstructured{Object: request.Content}
	resource := Must(s.Resource(t.Context(), object.GetAPIVersion(), object.GetKind()))(t)
	return Must(resource.Judge(t.Context(), request))(t)
}

func create(t *testing.T, s *dryrun.Server, text string) dryrun.Answer {
	t.Helper()
	return judge(t, s, "", text, dryrun.Request{})
}

// wantCauses compares each cause's "rule field", in any order.
func wantCauses(t *testing.T, causes []dryrun.Cause, want ...string) {
	t.Helper()
	var got []string
	for _, cause := range causes {
		got = append(got, cause.Rule+" "+cause.Field)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Fatalf("got %+v, want %q", causes, want)
	}
}
