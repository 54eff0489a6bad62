package flux

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/apis/meta"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/helm"
	"github.com/crdkit/crdkit/internal/workspace/kustomize"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

const (
	// ReleaseKind is that of a HelmRelease, and of its app.
	ReleaseKind  = "HelmRelease"
	releaseGroup = "helm.toolkit.fluxcd.io"
)

// release holds the fields of a HelmRelease that decide what helm-controller installs.
type release struct {
	object *manifest.Object
	Spec   struct {
		Chart *struct {
			Spec chartSpec `json:"spec"`
		} `json:"chart"`
		ChartRef        *SourceRef             `json:"chartRef"`
		ReleaseName     string                 `json:"releaseName"`
		TargetNamespace string                 `json:"targetNamespace"`
		KubeConfig      *KubeConfig            `json:"kubeConfig"`
		ValuesFrom      []meta.ValuesReference `json:"valuesFrom"`
		CommonMetadata  *CommonMetadata        `json:"commonMetadata"`
		PostRenderers   []struct {
			Kustomize *kustomize.PostRenderer `json:"kustomize"`
		} `json:"postRenderers"`
		PostRenderStrategy string `json:"postRenderStrategy"`
		Install            struct {
			CRDs                    string `json:"crds"`
			SkipCRDs                bool   `json:"skipCRDs"`
			DisableHooks            bool   `json:"disableHooks"`
			DisableSchemaValidation bool   `json:"disableSchemaValidation"`
			ServerSideApply         *bool  `json:"serverSideApply"`
		} `json:"install"`
		Upgrade struct {
			CRDs string `json:"crds"`
		} `json:"upgrade"`
		Test struct {
			Enable bool `json:"enable"`
		} `json:"test"`
	} `json:"spec"`
}

func planRelease(object *manifest.Object) *app.App {
	r := &release{object: object}
	planned := &app.App{App: report.App{Kind: ReleaseKind, Name: object.NamespacedName()}, Declaration: object, Render: r.render}
	if err := object.Decode(r); err != nil {
		planned.Render = func(ctx context.Context, env *app.Env) (app.Result, error) {
			return malformed(ctx, env, object, err), nil
		}
	}
	planned.Cluster = r.Spec.KubeConfig.Cluster(object.Namespace)
	return planned
}

func (r *release) spec() manifest.Node { return r.object.Node().Nearest("spec") }

// name shortens a name that Helm would refuse, as helm-controller does.
func (r *release) name() string {
	const limit, digits = 53, 12
	name := cmp.Or(r.Spec.ReleaseName, strings.TrimPrefix(r.Spec.TargetNamespace+"-"+r.object.Name, "-"))
	if len(name) <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", name[:limit-digits-1], sum[:digits/2])
}

// render takes the steps of helm-controller's reconcile, up to the apply.
func (r *release) render(ctx context.Context, env *app.Env) (app.Result, error) {
	install := r.Spec.Install
	chart := helm.Release{
		Name: r.name(), Namespace: cmp.Or(r.Spec.TargetNamespace, r.object.Namespace),
		SkipCRDs: install.CRDs == "Skip" || install.CRDs == "" && install.SkipCRDs, SkipHooks: install.DisableHooks,
		SkipTests: !r.Spec.Test.Enable, SkipSchema: install.DisableSchemaValidation,
	}
	result, err := r.addChart(ctx, env, &chart)
	if chart.Chart == "" || err != nil {
		return result, err
	}
	if result, ok := r.addValues(ctx, env, &chart); !ok {
		return result, ctx.Err()
	}
	if result, err = helm.Render(ctx, env, chart); err != nil {
		return result, err
	}
	for i, post := range r.Spec.PostRenderers {
		if post.Kustomize != nil && len(result.Documents) > 0 {
			if result, err = post.Kustomize.Apply(ctx, env, result, r.spec().Get("postRenderers").Item(i).Nearest("kustomize"), r.bypassesPostRenderers); err != nil {
				return result, err
			}
		}
	}
	d := &releaseDeployer{r, helm.Deployer{Name: chart.Name, Namespace: result.Namespace}, inheritedUnknowns(env, r.object)}
	result.Deployer, result.Findings = d, append(slices.Clip(result.Findings), r.findRepeatedObjects(result)...)
	for i := range result.Patches {
		if len(d.unknown) > 0 { // the chart may give other objects once the variable has its value
			result.Patches[i].Unused = ""
		}
	}
	if _, failed := result.FirstError(); failed && len(d.unknown) > 0 {
		return withWarnings(result, "its "+d.unknown[0].Field+" holds a variable with no value"), nil
	}
	return result, nil
}

// bypassesPostRenderers picks what helm-controller applies without them.
func (r *release) bypassesPostRenderers(object *manifest.Object) bool {
	return helm.FromCRDsFolder(object) || r.Spec.PostRenderStrategy == "nohooks" && app.IsHelmHook(object)
}

// findRepeatedObjects stands for the kustomize step that adds Flux's labels to every release.
func (r *release) findRepeatedObjects(result app.Result) (findings []report.Finding) {
	type identity struct {
		apiVersion, kind, namespace, name string
		separate                          bool
	}
	documents := slices.DeleteFunc(result.Split(), func(d manifest.Document) bool { return helm.FromCRDsFolder(&manifest.Object{Template: d.Template()}) })
	// Only the documents of a kind and name that occur twice are parsed.
	counts := map[identity]int{}
	for _, document := range documents {
		if object, ok := document.Glance(); ok {
			counts[identity{kind: object.Kind, name: object.Name}]++
			continue
		}
		for _, object := range document.Objects() {
			counts[identity{kind: object.Kind, name: object.Name}] = 2
		}
	}
	seen := map[identity]*manifest.Object{}
	for _, document := range documents {
		if object, ok := document.Glance(); ok && counts[identity{kind: object.Kind, name: object.Name}] < 2 {
			continue
		}
		for _, object := range document.Objects() {
			if object.Name == "" || r.bypassesPostRenderers(object) {
				continue
			}
			id := identity{object.APIVersion, object.Kind, cmp.Or(object.Namespace, "default"), object.Name, r.Spec.PostRenderStrategy == "separate" && app.IsHelmHook(object)}
			if first := seen[id]; first != nil {
				at := object.Node().Nearest("metadata", "name").WithRelated(first.Position(), "the first one")
				findings = append(findings, app.BuildError(at, fmt.Sprintf("the chart gives %s %s twice, which Flux refuses", object.Kind, object.Name), ""))
			}
			seen[id] = object
		}
	}
	return findings
}

// releaseDeployer follows helm-controller's install and upgrade.
type releaseDeployer struct {
	*release
	helm helm.Deployer
	// unknown are the HelmRelease's fields in which a variable is left.
	unknown []app.Unknown
}

// Prepare implements app.Deployer. A repeated key stays an error, since kustomize parses each object.
func (d *releaseDeployer) Prepare(object *manifest.Object) app.Write {
	serverSide := d.Spec.Install.ServerSideApply
	w := d.helm.Prepare(object)
	w.ServerSide, w.AllowsRepeatedKeys = serverSide == nil || *serverSide, false
	if helm.FromCRDsFolder(object) {
		w.NeverUpdated, w.AllowsRepeatedKeys = d.Spec.Upgrade.CRDs != "CreateReplace", true
	} else if common := d.Spec.CommonMetadata; common != nil {
		for field, entries := range map[string]map[string]string{"labels": common.Labels, "annotations": common.Annotations} {
			for key, value := range entries {
				app.SetMetadata(object, field, key, value)
			}
		}
	}
	app.SetMetadata(object, "labels", releaseGroup+"/name", d.object.Name)
	app.SetMetadata(object, "labels", releaseGroup+"/namespace", d.object.Namespace)
	for _, unknown := range d.unknown {
		if strings.Contains(d.object.NamespacedName(), "${"+unknown.Variable) {
			w.Unknown = append(w.Unknown, app.Unknown{Field: "metadata", Variable: unknown.Variable, Reported: true})
		}
		if !object.Document().Mentions("${" + unknown.Variable) {
			continue
		}
		for node := range object.Node().All() {
			if strings.Contains(node.Key()+" "+node.Text(), "${"+unknown.Variable) {
				w.Unknown = append(w.Unknown, app.Unknown{Field: node.Field(), Variable: unknown.Variable, Reported: unknown.Reported})
			}
		}
	}
	return w
}
