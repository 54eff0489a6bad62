package app

import (
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Removal is a way in which an object leaves its app.
type Removal int

const (
	// Pruning is for an object that the app no longer has.
	Pruning Removal = iota
	// Deleting is for an object whose whole app is deleted.
	Deleting
)

// Keeper is a Deployer that can be set to leave objects in the cluster.
type Keeper interface {
	// Keeps reports whether it does so for an object, as that was last applied.
	Keeps(*manifest.Object, Removal) bool
	// HowToKeep is advice on that.
	HowToKeep() string
}

// Keeps asks the deployer of an app, which is nil for loose files.
func (a *App) Keeps(object *manifest.Object, how Removal) bool { return a.keeper().Keeps(object, how) }

// HowToKeep asks the deployer of an app, which is nil for loose files.
func (a *App) HowToKeep() string { return a.keeper().HowToKeep() }

func (a *App) keeper() Keeper {
	if a != nil {
		if keeper, ok := a.Deployer.(Keeper); ok {
			return keeper
		}
	}
	return anyKeeper{}
}

// anyKeeper is for a deployer that is not known. Any deployer's mark shows that the object is meant to stay.
type anyKeeper struct{}

func (anyKeeper) Keeps(object *manifest.Object, _ Removal) bool {
	const fluxPrune = "kustomize.toolkit.fluxcd.io/prune"
	options := SplitList(Annotation(object, ArgoCDSyncOptions))
	return HasHelmKeepPolicy(object) || slices.Contains(options, "Prune=false") || slices.Contains(options, "Delete=false") ||
		strings.EqualFold(Annotation(object, fluxPrune), "disabled") || strings.EqualFold(Label(object, fluxPrune), "disabled")
}

func (anyKeeper) HowToKeep() string {
	return "put it back, or make sure that your deployer does not prune it"
}

// HasHelmKeepPolicy reports whether an object asks Helm never to delete it.
func HasHelmKeepPolicy(object *manifest.Object) bool {
	return strings.EqualFold(strings.TrimSpace(Annotation(object, "helm.sh/resource-policy")), "keep")
}
