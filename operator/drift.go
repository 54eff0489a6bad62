package operator

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/crdkit/crdkit/internal/crd/schemawalk"
)

// logDrift logs the differences between the program's CRD and the one that stays in the cluster.
func logDrift(ctx context.Context, wanted, live *apiextensionsv1.CustomResourceDefinition) error {
	ours, oursErr := comparableSpec(wanted)
	theirs, theirsErr := comparableSpec(live)
	if err := errors.Join(oursErr, theirsErr); err != nil {
		return err
	}
	paths := differences(ours, theirs, "spec")
	if len(paths) == 0 {
		return nil
	}
	logger := log.FromContext(ctx).WithValues("crd", wanted.Name)
	if pruned := prunedFields(wanted, live); len(pruned) > 0 {
		logger = logger.WithValues("prunedFields", truncate(pruned))
	}
	logger.Info("The cluster's CRD differs from this program's, and was left as it is; apply the program's CRD, or set Installer.Overwrite",
		"differences", truncate(paths))
	return nil
}

// comparableSpec is a CRD's spec as JSON values, with the server's defaults and
// with its versions by name. It has no conversion, which is set at run time.
func comparableSpec(crd *apiextensionsv1.CustomResourceDefinition) (value any, err error) {
	spec := crd.Spec.DeepCopy()
	apiextensionsv1.SetDefaults_CustomResourceDefinitionSpec(spec)
	spec.Conversion = nil
	versions := map[string]apiextensionsv1.CustomResourceDefinitionVersion{}
	for _, version := range spec.Versions {
		versions[version.Name] = version
	}
	data, err := json.Marshal(struct {
		*apiextensionsv1.CustomResourceDefinitionSpec
		Versions map[string]apiextensionsv1.CustomResourceDefinitionVersion `json:"versions"`
	}{spec, versions})
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	return value, err
}

// differences returns the paths at which two JSON values differ.
func differences(a, b any, path string) (paths []string) {
	left, leftIsObject := a.(map[string]any)
	right, rightIsObject := b.(map[string]any)
	if leftIsObject && rightIsObject {
		for _, key := range sets.List(sets.KeySet(left).Union(sets.KeySet(right))) {
			paths = append(paths, differences(left[key], right[key], path+"."+key)...)
		}
	} else if !reflect.DeepEqual(a, b) {
		paths = []string{path}
	}
	return paths
}

// prunedFields lists the program's fields that the server would drop, as in "v1 .spec.size".
func prunedFields(wanted, live *apiextensionsv1.CustomResourceDefinition) (fields []string) {
	if live.Spec.PreserveUnknownFields {
		return nil
	}
	for _, ours := range wanted.Spec.Versions {
		for _, theirs := range live.Spec.Versions {
			if ours.Name == theirs.Name && ours.Schema != nil && theirs.Schema != nil {
				fields = append(fields, unknownFields(ours.Schema.OpenAPIV3Schema, theirs.Schema.OpenAPIV3Schema, ours.Name+" ", true)...)
			}
		}
	}
	slices.Sort(fields)
	return fields
}

func unknownFields(ours, theirs *schemawalk.Schema, path string, isRoot bool) (fields []string) {
	if ours == nil || theirs == nil || theirs == schemawalk.AnyValue {
		return nil
	}
	for _, step := range schemawalk.Steps(ours) {
		switch known := step.In(theirs); {
		case (isRoot || theirs.XEmbeddedResource) && schemawalk.IsResourceField(step.Name):
		case known != nil:
			fields = append(fields, unknownFields(step.In(ours), known, path+step.ObjectPath, false)...)
		case step.Name != "" && theirs.AdditionalProperties == nil && !schemawalk.Preserves(theirs):
			fields = append(fields, path+step.ObjectPath)
		}
	}
	return fields
}

// truncate keeps a list short enough for one log line.
func truncate(list []string) []string {
	const most = 10
	if len(list) <= most {
		return list
	}
	return append(list[:most:most], fmt.Sprintf("and %d more", len(list)-most))
}
