package argocd

import (
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// deployer follows the sync of Argo CD's gitops-engine.
type deployer struct {
	*application
	// getsFinalizer is set if an ApplicationSet adds the finalizer that deletes its objects.
	getsFinalizer bool
}

const (
	hookAnnotation     = "argocd.argoproj.io/hook"
	helmHookAnnotation = "helm.sh/hook"
)

// Prepare implements app.Deployer.
func (d deployer) Prepare(object *manifest.Object) app.Write {
	own := app.SplitList(app.Annotation(object, app.ArgoCDSyncOptions))
	has := func(option string) bool {
		return slices.Contains(own, option) || slices.Contains(d.Spec.SyncPolicy.SyncOptions, option)
	}
	phases, isHook := hookPhases(object)
	switch {
	case slices.Equal(phases, []string{"Skip"}):
		return app.Write{Skip: "it is marked so that Argo CD does not apply it"}
	case isHook && len(phases) == 0:
		return app.Write{Skip: "it is a kind of hook that Argo CD does not run"}
	case isHook:
		nameHook(object, phases)
	}
	// Argo CD reads Force only from the object.
	replace, force := has("Replace=true"), slices.Contains(own, "Force=true")
	serverSide := !replace && has("ServerSideApply=true") && !slices.Contains(own, "ServerSideApply=false")
	neverDeleted := object.Kind == "Namespace" || object.Kind == manifest.CRDKind.Kind
	w := app.Write{
		ServerSide: serverSide, LastApplied: !serverSide && !replace,
		NeverUpdated: isHook || replace && force && !neverDeleted, Force: force && !serverSide && !replace,
		AllowsRepeatedKeys: true, AllowsUnknownFields: has("Validate=false") && !serverSide,
		NeedsNamespace: d.Spec.Destination.Namespace == "" && !isHook,
		Program:        "Argo CD", NamespaceHint: "set it here, or in the Application's destination",
	}
	if strings.HasPrefix(object.APIVersion, "kustomize.config.k8s.io/") {
		at := object.Node().Nearest("kind").WithRelated(d.spec().Position(), "this Application applies it")
		w.Findings = []report.Finding{app.BuildError(at, "Argo CD sends this file of kustomize's to the server, which has no such kind",
			"remove the source's directory options so that kustomize is used, or exclude the file")}
	}
	return w
}

var (
	argoPhases = []string{"PreSync", "Sync", "PostSync", "SyncFail", "PreDelete", "PostDelete", "Skip"}
	helmPhases = map[string]string{
		"pre-install": "PreSync", "pre-upgrade": "PreSync", "post-install": "PostSync", "post-upgrade": "PostSync",
		"pre-delete": "PreDelete", "post-delete": "PostDelete",
	}
)

// hookPhases returns when a hook runs. Helm's annotation counts only if Argo CD's own names no phase.
func hookPhases(object *manifest.Object) (phases []string, isHook bool) {
	argo, helm := app.Annotation(object, hookAnnotation), app.Annotation(object, helmHookAnnotation)
	phases = slices.DeleteFunc(app.SplitList(argo), func(phase string) bool { return !slices.Contains(argoPhases, phase) })
	if len(phases) == 0 {
		for _, event := range app.SplitList(helm) {
			if phase, ok := helmPhases[event]; ok {
				phases = append(phases, phase)
			}
		}
	}
	return phases, argo != "" || helm != "" && helm != "crd-install"
}

// nameHook gives a hook with only a generateName a name like the one that Argo CD makes from the commit, the phase and the time.
func nameHook(object *manifest.Object, phases []string) {
	metadata, _ := object.Content["metadata"].(map[string]any)
	if prefix, _ := metadata["generateName"].(string); object.Name == "" && metadata != nil && !strings.HasSuffix(phases[0], "Delete") {
		metadata["name"] = prefix + someCommit[:7] + "-" + strings.ToLower(phases[0]) + "-1000000000"
	}
}

// setDeployer is the ApplicationSet controller. It creates Applications from its own type, which drops unknown fields.
type setDeployer struct {
	// policy is the set's syncPolicy.
	policy map[string]any
}

// Prepare implements app.Deployer.
func (setDeployer) Prepare(*manifest.Object) app.Write { return app.Write{AllowsUnknownFields: true} }
