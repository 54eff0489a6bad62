package operator_test

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/operator"
	"github.com/crdkit/crdkit/server/servertest"
)

func loggerInto(lines *[]string) logr.Logger {
	return funcr.New(func(_, line string) { *lines = append(*lines, line) }, funcr.Options{})
}

func TestSetupLogsACRDThatDiffers(t *testing.T) {
	t.Parallel()
	ctx, config := t.Context(), servertest.Start(t)
	setup := func(options operator.Options) string {
		var lines []string
		options.Name, options.Types = "gardener", []client.Object{&Plant{}, &OldPlant{}}
		mgr := Must(manager.New(config, manager.Options{Scheme: scheme, Logger: loggerInto(&lines), Metrics: metrics.Options{BindAddress: "0"}}))(t)
		Must(operator.Setup(ctx, mgr, options))(t)
		return strings.Join(lines, "\n")
	}
	if logged := setup(operator.Options{}) + setup(operator.Options{}); logged != "" {
		t.Errorf("with its own CRD, it logs %s", logged)
	}

	c := newClient(t, config)
	for _, test := range []struct {
		name   string
		change func(spec *apiextensionsv1.JSONSchemaProps)
		want   string
	}{
		{"lacks a field", func(spec *apiextensionsv1.JSONSchemaProps) { delete(spec.Properties, "soil") },
			`"prunedFields"=["v1 .spec.soil"] "differences"=["spec.versions.v1.schema.openAPIV3Schema.properties.spec.properties.soil"]`},
		{"keeps unknown fields", func(spec *apiextensionsv1.JSONSchemaProps) {
			delete(spec.Properties, "soil")
			spec.XPreserveUnknownFields = new(true)
		}, `"differences"=["spec.versions.v1.schema.openAPIV3Schema.properties.spec.properties.soil" `},
		{"has a further field", func(spec *apiextensionsv1.JSONSchemaProps) {
			spec.Properties["pot"] = apiextensionsv1.JSONSchemaProps{Type: "string"}
		}, `"differences"=["spec.versions.v1.schema.openAPIV3Schema.properties.spec.properties.pot"]`},
	} {
		crd := fetch(t, c, plantCRD, new(apiextensionsv1.CustomResourceDefinition))
		for _, version := range crd.Spec.Versions {
			if fields := version.Schema.OpenAPIV3Schema.Properties; version.Name == "v1" {
				spec := fields["spec"]
				test.change(&spec)
				fields["spec"] = spec
			}
		}
		Check(t, c.Patch(ctx, crd, client.RawPatch(types.MergePatchType, Must(json.Marshal(map[string]any{"spec": crd.Spec}))(t))))
		if logged := setup(operator.Options{}); !strings.Contains(logged, `"crd"="plants.garden.example" `+test.want) {
			t.Errorf("if the cluster's CRD %s, it logs %q, want %s", test.name, logged, test.want)
		}
		if logged := setup(operator.Options{Installer: operator.Installer{Overwrite: true}}) + setup(operator.Options{}); logged != "" {
			t.Errorf("during and after an overwrite, it logs %s", logged)
		}
	}
}

// A hand-written CRD lacks the names that the server fills in.
func TestTheServersDefaultsAreNoDifference(t *testing.T) {
	t.Parallel()
	var lines []string
	ctx, config := logr.NewContext(t.Context(), loggerInto(&lines)), servertest.Start(t)
	crds := Must(operator.FileCRDFactory{FS: fstest.MapFS{"a.yaml": {Data: []byte(handWrittenCRD)}}}.CRDs(ctx, scheme))(t)
	for range 2 {
		Must(operator.Installer{}.Install(ctx, config, crds...))(t)
	}
	if len(lines) > 0 {
		t.Errorf("it logs %s", lines)
	}
	Must(operator.Installer{}.Install(ctx, config, Must(operator.DefaultCRDFactory{}.CRDs(ctx, scheme, &Plant{}))(t)...))(t)
	if len(lines) != 1 || !strings.Contains(lines[0], `"prunedFields"=["v1 .spec" "v1 .status"]`) {
		t.Errorf("with the CRD of the Go type, it logs %s", lines)
	}
}
