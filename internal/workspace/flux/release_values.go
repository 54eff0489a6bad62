package flux

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/chartutil"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdkit/crdkit/internal/text/spelling"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/helm"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// unreadValue stands for the one value that an unread source gives, so that a chart that requires it still renders.
const unreadValue = "'not-read'"

// addValues merges valuesFrom and values with Flux's own function. If it cannot, the Result says why.
func (r *release) addValues(ctx context.Context, env *app.Env, chart *helm.Release) (_ app.Result, ok bool) {
	var inline map[string]any
	spec, _ := r.object.Content["spec"].(map[string]any)
	encoded, _ := json.Marshal(spec["values"]) // through JSON its numbers become floats, as in the controller
	if json.Unmarshal(encoded, &inline) != nil {
		return app.Unavailable("its values are not a map"), false
	}
	served := valuesClient{}
	var refs []meta.ValuesReference
	for i, ref := range r.Spec.ValuesFrom {
		written := r.spec().Get("valuesFrom").Item(i)
		found := env.Lookup(ctx, schema.GroupKind{Kind: ref.Kind}, app.Match{Namespace: r.object.Namespace, Name: ref.Name})
		text, value := unreadValue, manifest.Node{}
		switch isRead := found.Object != nil && ref.Kind == "ConfigMap" && !found.IsEncrypted() && !found.Ambiguous; {
		case isRead && found.Node().Get("data", ref.GetValuesKey()).Exists():
			value = found.Node().Get("data", ref.GetValuesKey())
			text = value.Text()
		case ref.Optional && (isRead || found.Object == nil):
			continue
		case isRead && found.InCluster:
			data, _ := found.Content["data"].(map[string]any)
			message := fmt.Sprintf("ConfigMap %s has no key %s", ref.Name, ref.GetValuesKey())
			return app.Failure(written.Nearest("valuesKey").WithRelated(found.Position(), "the ConfigMap"), message, spelling.Hint(ref.GetValuesKey(), slices.Sorted(maps.Keys(data)))), false
		default:
			if chart.ValuesIncomplete = fmt.Sprintf("its values from %s %s were not read", ref.Kind, ref.Name); ref.TargetPath == "" {
				continue
			}
		}
		if ref.TargetPath != "" {
			if value.Exists() {
				chart.Sources = append(chart.Sources, helm.ValueSource{Node: value, Path: strings.Split(ref.TargetPath, ".")})
			}
		} else if finding := manifest.CheckLimits([]byte(text)); finding != nil {
			result := app.Failure(value, finding.Message, "")
			result.Findings[0].Rule = finding.Rule
			return result, false
		} else {
			for _, document := range value.Embedded() {
				chart.Sources = append(chart.Sources, helm.ValueSource{Node: document})
			}
		}
		ref.Kind, ref.Name, ref.Optional = "ConfigMap", fmt.Sprint(i), false
		served.data, refs = append(served.data, namedData{ref.Name, ref.GetValuesKey(), text}), append(refs, ref)
		// Each is also tried alone, to give an error its position. Flux's message may quote the text.
		if _, err := chartutil.ChartValuesFromReferences(ctx, logr.Discard(), served, "", nil, ref); err != nil {
			message := "Flux cannot read the values that this refers to"
			if finding := manifest.CheckText([]byte(text), false); finding != nil && ref.TargetPath == "" {
				message += fmt.Sprintf(": in their line %d, %s", finding.Line, finding.Message)
			}
			if value.Exists() {
				written = written.WithRelated(value.Position(), "the values")
			}
			return app.Failure(written, message, ""), false
		}
	}
	values, err := chartutil.ChartValuesFromReferences(ctx, logr.Discard(), served, "", inline, refs...)
	if err != nil && chart.ValuesIncomplete != "" {
		return app.Unavailable(chart.ValuesIncomplete), false
	} else if err != nil {
		return app.Failure(r.spec().Nearest("valuesFrom"), "Flux cannot merge these values: a targetPath leads through a value that is not a map", ""), false
	}
	chart.Values, chart.Sources = values, append(chart.Sources, helm.ValueSource{Node: r.spec().Get("values")})
	return app.Result{}, true
}

// valuesClient serves each reference's text as a ConfigMap. Flux calls only Get.
type valuesClient struct {
	client.Client
	data []namedData
}

type namedData struct{ name, key, text string }

// Get implements client.Client.
func (c valuesClient) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	for _, d := range c.data {
		if d.name == key.Name {
			into.(*corev1.ConfigMap).Data = map[string]string{d.key: d.text}
		}
	}
	return nil
}
