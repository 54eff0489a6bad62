package helm

import (
	"strings"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Deployer follows Helm 4's install and upgrade, which use server-side apply.
type Deployer struct {
	// Name and Namespace are the release's.
	Name, Namespace string
}

// Prepare implements app.Deployer.
func (d Deployer) Prepare(object *manifest.Object) app.Write {
	w := app.Write{ServerSide: true, AllowsRepeatedKeys: true, NeverUpdated: app.IsHelmHook(object) || FromCRDsFolder(object)}
	if !w.NeverUpdated {
		w.Labels = map[string]string{"app.kubernetes.io/managed-by": "Helm"}
		w.Annotations = map[string]string{"meta.helm.sh/release-name": d.Name, "meta.helm.sh/release-namespace": d.Namespace}
	}
	return w
}

// FromCRDsFolder reports whether an object comes from the crds/ of a chart or subchart, by its "# Source:" comment.
func FromCRDsFolder(object *manifest.Object) bool {
	_, name, _ := strings.Cut(object.Template, "/")
	return strings.HasPrefix(nameInChart(name), "crds/")
}

// Keeps implements app.Keeper. To remove a chart's folder uninstalls nothing.
func (d Deployer) Keeps(object *manifest.Object, how app.Removal) bool {
	return how == app.Deleting || app.HasHelmKeepPolicy(object) || app.IsHelmHook(object) || FromCRDsFolder(object)
}

// HowToKeep implements app.Keeper.
func (Deployer) HowToKeep() string {
	return "to keep it, first release it with the annotation helm.sh/resource-policy: keep"
}
