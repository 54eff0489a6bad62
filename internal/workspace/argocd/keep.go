package argocd

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

const resourcesFinalizer = "resources-finalizer.argocd.argoproj.io"

// Keeps implements app.Keeper, as the controller's automated sync and its finalizer do.
func (d deployer) Keeps(object *manifest.Object, how app.Removal) bool {
	// The object's own option overrides the Application's.
	isOff := func(name string) bool {
		for _, option := range slices.Concat(app.SplitList(app.Annotation(object, app.ArgoCDSyncOptions)), d.Spec.SyncPolicy.SyncOptions) {
			if value, ok := strings.CutPrefix(option, name+"="); ok {
				return value == "false"
			}
		}
		return false
	}
	if how == app.Deleting {
		return !d.cascades() || object.Kind == manifest.CRDKind.Kind || isOff("Delete") || app.HasHelmKeepPolicy(object)
	}
	automated, _ := syncPolicyOf(d.object)["automated"].(map[string]any)
	_, isHook := hookPhases(object)
	return automated["prune"] != true || automated["enabled"] == false || isOff("Prune") || isHook
}

func syncPolicyOf(object *manifest.Object) map[string]any {
	spec, _ := object.Content["spec"].(map[string]any)
	policy, _ := spec["syncPolicy"].(map[string]any)
	return policy
}

func (d deployer) cascades() bool {
	finalizers, _, _ := unstructured.NestedStringSlice(d.object.Content, "metadata", "finalizers") // the server refuses any other type
	return len(finalizers) == 0 && d.getsFinalizer || slices.ContainsFunc(finalizers, func(name string) bool {
		return slices.Contains([]string{resourcesFinalizer, resourcesFinalizer + "/foreground", resourcesFinalizer + "/background"}, name)
	})
}

// HowToKeep implements app.Keeper.
func (deployer) HowToKeep() string {
	return "to keep it, first sync it with the annotation " + app.ArgoCDSyncOptions + ": Prune=false,Delete=false"
}

// Keeps implements app.Keeper. A deleted set takes its Applications with it, whatever its policy.
func (d setDeployer) Keeps(_ *manifest.Object, how app.Removal) bool {
	policy := d.policy["applicationsSync"]
	return how == app.Pruning && (policy == "create-only" || policy == "create-update")
}

// HowToKeep implements app.Keeper.
func (setDeployer) HowToKeep() string { return "to keep it, first set preserveResourcesOnDeletion" }

// addsFinalizer reports whether an app is an ApplicationSet whose controller makes its Applications delete their objects.
func addsFinalizer(parent *app.App) bool {
	if parent == nil {
		return false
	}
	set, ok := parent.Deployer.(setDeployer)
	return ok && set.policy["preserveResourcesOnDeletion"] != true
}
