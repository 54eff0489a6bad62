package flux

import (
	"context"
	"maps"
	"slices"
	"strings"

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
	// waitsFor holds each variable whose value is not known, and the one that the user would have to set.
	waitsFor map[string]string
	// open is set if a source whose keys are not known could supply any other.
	open bool
}

// placeholder is the value of a variable whose real value is not known.
func placeholder(name string) string { return "${" + name + "}" }

// inheritedUnknowns returns the fields of a declaration in which the Kustomization that applies it had to leave a variable.
func inheritedUnknowns(env *app.Env, object *manifest.Object) []app.Unknown {
	if parent := env.App.Parent; parent != nil {
		if d, ok := parent.Deployer.(*deployer); ok {
			return d.unknown[object.Document().Number()]
		}
	}
	return nil
}

// loadVariables follows Flux's order: ConfigMaps and Secrets, then inline values. Ours come last.
func (k *kustomization) loadVariables(ctx context.Context, env *app.Env) (*variables, error) {
	v := &variables{env: env, values: map[string]string{}, written: map[string]manifest.Node{}, waitsFor: map[string]string{}}
	if k.Spec.PostBuild == nil {
		return v, nil
	}
	stored, err := k.stored()
	if err != nil {
		return nil, err
	}
	if v.values, err = fluxkustomize.LoadVariables(ctx, v, stored); err != nil {
		return nil, err
	}
	inherited := inheritedUnknowns(env, k.object)
	for name, value := range k.Spec.PostBuild.Substitute {
		if value == nil {
			continue // the server drops it
		}
		field := k.spec().Get("postBuild", "substitute", name)
		v.values[name], v.written[name] = *value, field
		delete(v.waitsFor, name)
		if i := slices.IndexFunc(inherited, func(u app.Unknown) bool { return u.Field == field.Field() }); i >= 0 {
			v.waitsFor[name] = inherited[i].Variable
		}
	}
	maps.Copy(v.values, env.Variables)
	for name := range env.Variables {
		delete(v.waitsFor, name)
	}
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
	if found.Object == nil {
		v.open = true
		return nil
	}
	fields := slices.Concat(found.Node().Get("data").Fields(), found.Node().Get("stringData").Fields())
	// One with no keys is a stub that a controller fills.
	v.open = v.open || found.Ambiguous || len(fields) == 0
	data := map[string]string{}
	for _, field := range fields {
		name := field.Key()
		v.written[name], data[name] = field, field.Text()
		delete(v.waitsFor, name)
		if value, exists, _ := unstructured.NestedFieldNoCopy(found.Content, "data", name); exists && value == nil {
			data[name] = ""
		}
		if isSecret || slices.Contains(found.Encrypted, field.Field()) {
			data[name], v.waitsFor[name] = placeholder(name), name
		} else if inner := variablesIn(data[name]); len(inner) > 0 && (found.File.IsRendered() || !found.InCluster) && strings.Contains(data[name], placeholder(inner[0])) {
			v.waitsFor[name] = inner[0] // the Kustomization that applies it may fill that in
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
