package flux

import (
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Keeps implements app.Keeper, as kustomize-controller's prune and finalize do.
func (d *deployer) Keeps(object *manifest.Object, how app.Removal) bool {
	if isMarked(object, "prune", "disabled") || isMarked(object, "reconcile", "disabled") || isMarked(object, "ssa", "Ignore") {
		return true
	}
	spec, _ := d.object.Content["spec"].(map[string]any)
	switch policy := spec["deletionPolicy"]; {
	case how == app.Deleting && (spec["suspend"] == true || policy == "Orphan"):
		return true
	case how == app.Deleting && (policy == "Delete" || policy == "WaitForTermination"):
		return false
	}
	return spec["prune"] != true
}

// HowToKeep implements app.Keeper.
func (*deployer) HowToKeep() string {
	return "to keep it, first apply it with the annotation " + group + "/prune: disabled"
}

// Keeps implements app.Keeper. helm-controller uninstalls a deleted release unless that is suspended.
func (d *releaseDeployer) Keeps(object *manifest.Object, how app.Removal) bool {
	spec, _ := d.object.Content["spec"].(map[string]any)
	return how == app.Deleting && spec["suspend"] == true || d.helm.Keeps(object, app.Pruning)
}

// HowToKeep implements app.Keeper.
func (d *releaseDeployer) HowToKeep() string { return d.helm.HowToKeep() }
