package flux

import (
	"context"
	"maps"
	"slices"

	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// variables are the values for one Kustomization's substitution.
type variables struct {
	// Client is nil. Flux calls only Get.
	client.Client
	env *app.Env

	values map[string]string
	// written holds where each was given.
	written map[string]manifest.Node
	// open is set if a source whose keys are not known could supply any other.
	open bool
}

// placeholder is the value of a variable whose real value is not known.
func placeholder(name string) string { return "${" + name + "}" }

// loadVariables follows Flux's order: ConfigMaps and Secrets, then inline values. Ours come last.
func (k *kustomization) loadVariables(ctx context.Context, env *app.Env) (v *variables, err error) {
	v = &variables{env: env, written: map[string]manifest.Node{}}
	if v.values, err = fluxkustomize.LoadVariables(ctx, v, unstructured.Unstructured{Object: k.object.Content}); err != nil {
		return nil, err
	}
	maps.Copy(v.values, k.Spec.PostBuild.Substitute)
	for _, field := range k.spec().Get("postBuild", "substitute").Fields() {
		v.written[field.Key()] = field
	}
	maps.Copy(v.values, env.Variables)
	return v, nil
}

// Get serves a ConfigMap or Secret from the workspace. A Secret's values are
// never read, so that none can get into a finding.
func (v *variables) Get(ctx context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	kind := schema.GroupKind{Kind: "ConfigMap"}
	secret, isSecret := into.(*corev1.Secret)
	if isSecret {
		kind.Kind = "Secret"
	}
	found := v.env.Lookup(ctx, kind, app.Match{Namespace: key.Namespace, Name: key.Name})
	// A Secret with no keys is a stub that a controller fills.
	v.open = v.open || found.Object == nil || found.Ambiguous || found.Content["data"] == nil && found.Content["stringData"] == nil
	if found.Object == nil {
		return nil
	}
	data := map[string]string{}
	for _, field := range slices.Concat(found.Node().Get("data").Fields(), found.Node().Get("stringData").Fields()) {
		v.written[field.Key()], data[field.Key()] = field, field.Text()
		if isSecret || found.IsEncrypted() {
			data[field.Key()] = placeholder(field.Key())
		}
	}
	if !isSecret {
		into.(*corev1.ConfigMap).Data = data
		return nil
	}
	secret.Data = map[string][]byte{}
	for name, value := range data {
		secret.Data[name] = []byte(value)
	}
	return nil
}
