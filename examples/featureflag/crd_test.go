package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "github.com/crdkit/crdkit/examples/featureflag/api/v1"
	"github.com/crdkit/crdkit/examples/featureflag/api/v1alpha1"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/operator"
	"github.com/crdkit/crdkit/operator/operatortest"
)

func TestCRDIsCurrent(t *testing.T) {
	operatortest.CRDsAreCurrent(t, "crds", operator.DefaultCRDFactory{}, newScheme(t), &v1.FeatureFlag{}, &v1alpha1.FeatureFlag{})
}

func TestVersionsShareOneSchema(t *testing.T) {
	versions := committedCRD(t).Spec.Versions
	if diff := cmp.Diff(versions[0].Schema, versions[1].Schema); diff != "" {
		t.Error(diff)
	}
}

func TestCRDRules(t *testing.T) {
	c := startCluster(t, deployed())
	for spec, refusal := range map[string]string{
		`{"owner": "team-2", "environments": ["dev", "staging", "prod"]}`: "",
		`{"owner": "web", "enabled": false, "rolloutPercent": 0}`:         "",
		`null`:                                   "spec: Required",
		`{}`:                                     "spec.owner: Required",
		`{"owner": ""}`:                          "should match",
		`{"owner": "Web"}`:                       "should match",
		`{"owner": "web", "rolloutPercent": -1}`: "greater than or equal to 0",
		`{"owner": "web", "rolloutPercent": 101}`:          "less than or equal to 100",
		`{"owner": "web", "enabled": false}`:               "must be 0 when enabled is false",
		`{"owner": "web", "environments": ["qa"]}`:         "Unsupported value",
		`{"owner": "web", "environments": ["dev", "dev"]}`: "Duplicate value",
	} {
		flag := new(unstructured.Unstructured)
		Check(t, flag.UnmarshalJSON([]byte(`{"apiVersion": "flags.example.com/v1", "kind": "FeatureFlag", "metadata": {"namespace": "flags", "name": "search"}, "spec": `+spec+`}`)))
		wantRefusal(t, spec, c.Create(t.Context(), flag, client.DryRunAll), refusal)
	}

	flag := newFlag("search")
	Check(t, c.Create(t.Context(), flag))
	if !*flag.Spec.Enabled || *flag.Spec.RolloutPercent != 100 {
		t.Errorf("the defaults are %t and %d", *flag.Spec.Enabled, *flag.Spec.RolloutPercent)
	}
	wantRefusal(t, "a new owner", c.patchSpec(t.Context(), flag.Name, `{"owner": "web"}`), "owner is immutable")

	flag.Status.ObservedGeneration = flag.Generation
	Check(t, c.Status().Update(t.Context(), flag))
	if flag.Status.ObservedGeneration != 1 || flag.Generation != 1 {
		t.Errorf("after a write of status, generation %d has %+v", flag.Generation, flag.Status)
	}
}

// wantRefusal wants no error if the text is empty.
func wantRefusal(t *testing.T, what string, err error, text string) {
	t.Helper()
	if text == "" && err != nil || text != "" && (!apierrors.IsInvalid(err) || !strings.Contains(err.Error(), text)) {
		t.Errorf("%s gives %v, want %q", what, err, text)
	}
}

func TestWhatKubectlShows(t *testing.T) {
	c := startCluster(t, deployed())
	Check(t, c.Create(t.Context(), newFlag("search")))
	discovery := kubernetes.NewForConfigOrDie(c.server.Config()).Discovery()
	resource := Must(discovery.ServerResourcesForGroupVersion(v1.GroupVersion.String()))(t).APIResources[0]
	if !resource.Namespaced || !cmp.Equal(resource.ShortNames, []string{"ff"}) || !cmp.Equal(resource.Categories, []string{"flags"}) {
		t.Errorf("discovery has %+v", resource)
	}

	var table metav1.Table
	request := discovery.RESTClient().Get().AbsPath("/apis/flags.example.com/v1/featureflags").SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io")
	Check(t, json.Unmarshal(Must(request.DoRaw(t.Context()))(t), &table))
	row := map[string]any{}
	for i, column := range table.ColumnDefinitions {
		row[column.Name] = table.Rows[0].Cells[i]
	}
	if diff := cmp.Diff(map[string]any{"Name": "search", "Enabled": true, "Rollout": 100.0, "Owner": "payments", "Age": row["Age"]}, row); diff != "" {
		t.Error(diff)
	}
}

func TestOldVersionWorksWithAWarning(t *testing.T) {
	c := startCluster(t, deployed())
	var warnings strings.Builder
	config := c.server.Config()
	config.WarningHandler = rest.NewWarningWriter(&warnings, rest.WarningWriterOptions{})
	flag := newFlag("search")
	Check(t, clientFor(t, config).Create(t.Context(), &v1alpha1.FeatureFlag{ObjectMeta: flag.ObjectMeta, Spec: flag.Spec}))
	if !strings.Contains(warnings.String(), "deprecated; use flags.example.com/v1") {
		t.Errorf("the warnings are %q", &warnings)
	}
	c.startReplica(t).await(t, flag.Name, "InRollout")
}
