// Package flux renders Flux Kustomizations and HelmReleases as their controllers would, with Flux's own libraries.
package flux

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	fluxapi "github.com/fluxcd/pkg/apis/kustomize"
	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	"k8s.io/apimachinery/pkg/api/validate/content"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/hint"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/kustomize"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Kind is that of the apps that this package makes.
const Kind = "FluxKustomization"

const group = "kustomize.toolkit.fluxcd.io"

// Renderer makes an app of each Flux Kustomization and HelmRelease.
type Renderer struct{}

// Kinds implements app.Renderer.
func (Renderer) Kinds() []schema.GroupKind {
	return []schema.GroupKind{{Group: group, Kind: "Kustomization"}, {Group: releaseGroup, Kind: ReleaseKind}}
}

// FromFiles implements app.Renderer.
func (Renderer) FromFiles(*app.Env, []*manifest.File) []*app.App { return nil }

// kustomization holds the fields of a Flux Kustomization that shape what it applies.
type kustomization struct {
	object *manifest.Object
	Spec   spec `json:"spec"`
}

type spec struct {
	Path           string          `json:"path"`
	SourceRef      SourceRef       `json:"sourceRef"`
	Force          bool            `json:"force"`
	Decryption     *struct{}       `json:"decryption,omitempty"`
	KubeConfig     *KubeConfig     `json:"kubeConfig,omitempty"`
	CommonMetadata *CommonMetadata `json:"commonMetadata,omitempty"`
	PostBuild      *postBuild      `json:"postBuild,omitempty"`

	// Flux's generator reads these.
	TargetNamespace         string          `json:"targetNamespace,omitempty"`
	NamePrefix              string          `json:"namePrefix,omitempty"`
	NameSuffix              string          `json:"nameSuffix,omitempty"`
	Patches                 []fluxapi.Patch `json:"patches,omitempty"`
	Images                  []fluxapi.Image `json:"images,omitempty"`
	Components              []string        `json:"components,omitempty"`
	IgnoreMissingComponents bool            `json:"ignoreMissingComponents,omitempty"`
	BuildMetadata           []string        `json:"buildMetadata,omitempty"`
}

type postBuild struct {
	Substitute         map[string]*string                  `json:"substitute,omitempty"`
	SubstituteFrom     []fluxkustomize.SubstituteReference `json:"substituteFrom,omitempty"`
	SubstituteStrategy string                              `json:"substituteStrategy,omitempty"`
}

// stored is the object as the controller hands it to Flux's libraries: without nulls, or fields that its type lacks.
func (k *kustomization) stored() (unstructured.Unstructured, error) {
	spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&k.Spec)
	return unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"namespace": k.object.Namespace}, "spec": spec}}, err
}

// KubeConfig sends an app to another cluster than its declaration's.
type KubeConfig struct {
	SecretRef struct {
		Name string `json:"name"`
	} `json:"secretRef"`
	ConfigMapRef struct {
		Name string `json:"name"`
	} `json:"configMapRef"`
}

// Cluster names that cluster. It is empty for a nil KubeConfig.
func (k *KubeConfig) Cluster(namespace string) string {
	if k == nil {
		return ""
	}
	return "kubeconfig " + namespace + "/" + k.SecretRef.Name + k.ConfigMapRef.Name
}

// FromObject implements app.Renderer.
func (Renderer) FromObject(env *app.Env, object *manifest.Object) []*app.App {
	if object.Kind == ReleaseKind {
		return []*app.App{planRelease(object)}
	}
	if object.File.Named() {
		return nil // a hook names the files that changed, and these may be patches
	}
	k := &kustomization{object: object}
	planned := &app.App{App: report.App{Kind: Kind, Name: object.NamespacedName()}, Declaration: object, Render: k.render}
	if err := object.Decode(k); err != nil {
		planned.Render = func(ctx context.Context, env *app.Env) (app.Result, error) {
			return malformed(ctx, env, object, err), nil
		}
		return []*app.App{planned}
	}
	planned.Cluster = k.Spec.KubeConfig.Cluster(object.Namespace)
	root := env.Root(env.Anchor(object))
	if folder := inside(root, k.Spec.Path); k.Spec.SourceRef.Kind != externalArtifact.Kind && (folder != root || k.Spec.SourceRef.isBootstrap()) {
		if planned.Folder = folder; env.Excluded(folder) {
			return nil
		}
	}
	return []*app.App{planned}
}

// malformed is the Result for a Kustomization or HelmRelease with a value of the wrong type. Every cluster refuses that,
// so it is an error here unless the CRD is among the files to report it, or a variable may yet put it right.
func malformed(ctx context.Context, env *app.Env, object *manifest.Object, err error) app.Result {
	wrong, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return app.Unavailable("it is malformed: " + err.Error())
	}
	at := object.Node().Nearest(strings.Split(wrong.Field, ".")...)
	problem := fmt.Sprintf("%s holds a value of the wrong type: %s", wrong.Field, wrong.Value)
	if strings.Contains(at.Text(), "${") || env.Lookup(ctx, manifest.CRDKind.GroupKind(), app.Match{Name: strings.ToLower(object.Kind) + "s." + object.GroupVersionKind().Group}).Object != nil {
		return app.Unavailable("its " + problem)
	}
	if wrong.Type.Kind() == reflect.String {
		return app.Failure(at, problem, hint.QuoteNonStrings)
	}
	return app.Failure(at, problem, "")
}

func (k *kustomization) spec() manifest.Node { return k.object.Node().Nearest("spec") }

// render takes the steps of kustomize-controller's reconcile, up to the apply.
func (k *kustomization) render(ctx context.Context, env *app.Env) (app.Result, error) {
	artifact, result, err := Resolve(ctx, env, k.Spec.SourceRef.In(k.object.Namespace), k.Spec.Path)
	if artifact == nil || err != nil {
		return result, err
	}
	folder := inside(artifact.Top, k.Spec.Path)
	if result, ok := artifact.Require(env, folder, k.spec().Nearest("path")); !ok {
		return result, nil
	}
	if !files.IsFolder(artifact.Files, folder) {
		return app.Failure(k.spec().Nearest("path"), fmt.Sprintf("path %s is not a folder", k.Spec.Path), ""), nil
	}
	top, err := k.generate(env, artifact, folder)
	if err != nil {
		return app.Result{}, err
	}
	if top.failure != "" {
		return app.Failure(top.cause(env, artifact, k.spec()), top.failure, ""), nil
	}
	result, err = kustomize.Build(ctx, env, kustomize.Request{
		Files: artifact.Files, Folder: folder, Top: top.text, TopPath: top.path, Settings: k.spec(), AsFlux: true,
	})
	if err != nil {
		return app.Result{}, err
	}
	if _, failed := result.FirstError(); failed {
		result = k.warnIfIncomplete(env, artifact, result)
	}
	d := &deployer{kustomization: k}
	result.Deployer = d
	if problems := content.IsLabelValue(k.object.Name); len(problems) > 0 && len(result.Documents) > 0 && !strings.Contains(k.object.Name, "${") {
		result.Findings = append(result.Findings, app.BuildError(k.object.Node().Nearest("metadata", "name"),
			"Flux puts this name in a label of each object, where it "+problems[0], ""))
	}
	if d.unknown, err = k.substitute(ctx, env, &result); err != nil {
		return app.Result{}, err
	}
	return result, k.Spec.CommonMetadata.Apply(result.Documents)
}

// warnIfIncomplete turns a build's errors into warnings if Flux builds from something that is not known here.
func (k *kustomization) warnIfIncomplete(env *app.Env, artifact *Artifact, result app.Result) app.Result {
	why := artifact.Incomplete
	for _, unknown := range inheritedUnknowns(env, k.object) {
		if strings.HasPrefix(unknown.Field, "spec.components") || strings.HasPrefix(unknown.Field, "spec.patches") {
			why = "its " + unknown.Field + " holds a variable with no value"
		}
	}
	if i := slices.IndexFunc(env.Used(), func(path string) bool { return k.Spec.Decryption != nil && hasEncryptedIdentity(env.Nodes(path)) }); i >= 0 {
		why = env.Display(env.Used()[i]) + " is encrypted, its kind or name included"
	}
	if why == "" {
		return result
	}
	return withWarnings(result, why)
}

// withWarnings turns an app's errors into warnings, since something is missing that may fix them.
func withWarnings(result app.Result, why string) app.Result {
	result.Findings = slices.Clone(result.Findings)
	for i := range result.Findings {
		result.Findings[i].Severity = report.Warning
	}
	result.Missing, result.Uncertain = append(result.Missing, why), func(int) bool { return true }
	return result
}

// hasEncryptedIdentity recognises a file that cannot serve as a patch until Flux has decrypted it.
func hasEncryptedIdentity(documents []manifest.Node) bool {
	return slices.ContainsFunc(documents, func(d manifest.Node) bool {
		return d.Get("sops", "mac").Exists() && (strings.HasPrefix(d.Get("kind").Text(), "ENC[") || strings.HasPrefix(d.Get("metadata", "name").Text(), "ENC["))
	})
}
