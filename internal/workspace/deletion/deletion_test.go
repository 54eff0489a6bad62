package deletion_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/deletion"
)

// tree holds files' contents, by their paths. In a change, an empty file is deleted.
type tree map[string]string

const (
	crd       = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: kilns.pottery.example}\nspec: {group: pottery.example, names: {plural: kilns, kind: Kiln}}\n"
	kiln      = "apiVersion: pottery.example/v1\nkind: Kiln\nmetadata: {name: east, namespace: yard}\n"
	namespace = "apiVersion: v1\nkind: Namespace\nmetadata: {name: yard}\n"
	claim     = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: clay, namespace: yard}\n"
	chart     = "apiVersion: v2\nname: yard\nversion: 1.0.0\n"
	release   = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: yard, namespace: flux-system}\nspec:\n  chart: {spec: {chart: ./c, sourceRef: {kind: GitRepository, name: flux-system}}}\n"
	finalizer = ", finalizers: [resources-finalizer.argocd.argoproj.io]"
	prunes    = "automated: {prune: true}"
)

func annotated(object, annotation string) string {
	return strings.Replace(object, "metadata: {", "metadata: {annotations: {"+annotation+"}, ", 1)
}

func flux(name, path, settings string) string {
	return fmt.Sprintf("apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: %s, namespace: flux-system}\nspec: {path: %s, sourceRef: {kind: GitRepository, name: flux-system}, %s}\n", name, path, settings)
}

func argo(metadata, policy string) string {
	return fmt.Sprintf("apiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: yard%s}\nspec: {destination: {name: in-cluster}, source: {repoURL: 'https://git.example/a', path: a}, syncPolicy: {%s}}\n", metadata, policy)
}

func set(elements, policy string) string {
	return fmt.Sprintf("apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: all}\nspec:\n  syncPolicy: {%s}\n  generators: [{list: {elements: [%s]}}]\n  template: {metadata: {name: '{{p}}'}, spec: {destination: {name: in-cluster}, source: {repoURL: 'https://git.example/a', path: '{{p}}'}}}\n", policy, elements)
}

// appWith has a declaration, and a folder with a Kiln and another object.
func appWith(declaration, object string) tree {
	return tree{"k/k.yaml": declaration, "a/x.yaml": object, "a/kiln.yaml": kiln}
}

func TestFind(t *testing.T) {
	const gone = "old/a/x.yaml:3 clay"
	pruned, deleted := tree{"a/x.yaml": ""}, tree{"k/k.yaml": ""}
	overlays := tree{
		"a/kustomization.yaml": "resources: [x.yaml]\n", "a/x.yaml": claim, "east/kiln.yaml": kiln,
		"east/kustomization.yaml": "resources: [../a, kiln.yaml]\n", "west/kustomization.yaml": "resources: [../a]\n",
	}
	rooted := func(rootSettings string) tree {
		files := appWith(flux("yard", "a", "prune: true"), claim)
		files["k/root.yaml"] = flux("flux-system", "k", rootSettings)
		return files
	}
	charted := func(declaration, name, object string) tree {
		return tree{"k/k.yaml": declaration, "c/Chart.yaml": chart, "c/templates/kiln.yaml": kiln, "c/" + name: object}
	}
	for name, test := range map[string]struct {
		old, change tree
		want        string
	}{
		"CRD":                {appWith("", crd), pruned, "old/a/x.yaml:3 kilns.pottery.example, such as yard/east"},
		"Namespace":          {appWith("", namespace), pruned, "old/a/x.yaml:3 yard, such as Kiln east"},
		"everything":         {tree{"a/x.yaml": claim}, pruned, gone},
		"another kind":       {appWith("", claim), tree{"a/kiln.yaml": ""}, ""},
		"moved":              {appWith("", claim), tree{"a/x.yaml": "", "b.yaml": claim}, ""},
		"another namespace":  {appWith("", claim), tree{"a/x.yaml": strings.Replace(claim, "yard", "shed", 1)}, gone},
		"moved into an app":  {appWith("", claim), tree{"a/kustomization.yaml": "resources: [x.yaml]\n"}, ""},
		"marked for anybody": {appWith("", annotated(claim, "helm.sh/resource-policy: keep")), pruned, ""},
		"broken file":        {appWith("", claim), tree{"a/x.yaml": "kind: PersistentVolumeClaim\nmetadata: [\n"}, "cannot tell"},

		"one overlay of two":    {overlays, tree{"east/kustomization.yaml": "resources: [kiln.yaml]\n"}, gone},
		"base left behind":      {overlays, tree{"east/kustomization.yaml": "resources: [kiln.yaml]\n", "west/kustomization.yaml": "resources: []\n"}, gone + "; " + gone},
		"overlay renamed":       {overlays, tree{"west/kustomization.yaml": "", "north/kustomization.yaml": "resources: [../a]\n"}, ""},
		"overlay fails":         {overlays, tree{"west/kustomization.yaml": "resources: [../b]\n"}, "cannot tell"},
		"moved to a remote app": {appWith(flux("yard", "a", "prune: true"), crd), tree{"a/x.yaml": "", "k/r.yaml": strings.Replace(release, "GitRepository", "HelmRepository", 1)}, "cannot tell"},

		"Flux prunes":           {appWith(flux("yard", "a", "prune: true"), claim), pruned, gone},
		"Flux does not":         {appWith(flux("yard", "a", "prune: false"), claim), pruned, ""},
		"Flux no longer does":   {appWith(flux("yard", "a", "prune: true"), claim), tree{"a/x.yaml": "", "k/k.yaml": flux("yard", "a", "prune: false")}, ""},
		"Flux annotation":       {appWith(flux("yard", "a", "prune: true"), annotated(claim, "kustomize.toolkit.fluxcd.io/prune: disabled")), pruned, ""},
		"Flux app deleted":      {appWith(flux("yard", "a", "prune: true"), claim), deleted, gone},
		"Flux app orphans":      {appWith(flux("yard", "a", "prune: true, deletionPolicy: Orphan"), claim), deleted, ""},
		"Flux app deletes":      {appWith(flux("yard", "a", "prune: false, deletionPolicy: Delete"), claim), deleted, gone},
		"Flux app is suspended": {appWith(flux("yard", "a", "prune: true, suspend: true"), claim), deleted, ""},
		"Flux root prunes":      {rooted("prune: true"), deleted, gone},
		"Flux root does not":    {rooted("prune: false"), deleted, ""},
		"another Flux app":      {rooted("prune: true"), tree{"a/x.yaml": "", "b/x.yaml": claim, "k/b.yaml": flux("b", "b", "prune: true")}, ""},

		"chart":           {charted("", "templates/x.yaml", claim), tree{"c/templates/x.yaml": ""}, "old/c/templates/x.yaml:3 clay"},
		"chart keeps":     {charted("", "templates/x.yaml", annotated(claim, "helm.sh/resource-policy: keep")), tree{"c/templates/x.yaml": ""}, ""},
		"chart's crds":    {charted(release, "crds/x.yaml", crd), tree{"c/crds/x.yaml": ""}, ""},
		"release deleted": {charted(release, "templates/x.yaml", claim), deleted, "old/c/templates/x.yaml:3 clay"},

		"Argo CD prunes":         {appWith(argo("", prunes), claim), pruned, gone},
		"Argo CD by hand":        {appWith(argo(finalizer, "automated: {}"), claim), pruned, ""},
		"Argo CD Prune=false":    {appWith(argo("", prunes), annotated(claim, "argocd.argoproj.io/sync-options: Prune=false")), pruned, ""},
		"Argo CD other option":   {appWith(argo("", prunes), annotated(claim, "argocd.argoproj.io/sync-options: Delete=false")), pruned, gone},
		"Argo CD finalizer":      {appWith(argo(finalizer, ""), claim), deleted, gone},
		"Argo CD no finalizer":   {appWith(argo("", prunes), claim), deleted, ""},
		"Argo CD Delete=false":   {appWith(argo(finalizer, "syncOptions: [Delete=false]"), claim), deleted, ""},
		"Argo CD leaves CRDs":    {appWith(argo(finalizer, prunes), crd), deleted, ""},
		"ApplicationSet":         {appWith(set("{p: a}", ""), claim), tree{"k/k.yaml": set("", "")}, gone},
		"ApplicationSet's keeps": {appWith(set("{p: a}", "preserveResourcesOnDeletion: true"), claim), deleted, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			open := func(folder string, files tree) *workspace.Workspace {
				Check(t, os.MkdirAll(filepath.Join(folder, ".git"), 0o700))
				for name, text := range files {
					if text != "" {
						WriteFile(t, filepath.Join(folder, name), text)
					}
				}
				return Must(workspace.Open(t.Context(), []string{folder}, workspace.Options{}))(t)
			}
			changed := maps.Clone(test.old)
			maps.Copy(changed, test.change)
			entries, reviews, err := deletion.Find(t.Context(), open("old", test.old), open("new", changed), "")
			Check(t, err)
			var got []string
			for _, entry := range entries {
				f := entry.Findings[0]
				if f.File == "" {
					f.File = entry.File
				}
				_, held, _ := strings.Cut(f.Message, ", such as ")
				got = append(got, strings.TrimSuffix(fmt.Sprintf("%s:%d %s, such as %s", f.File, f.Line, entry.Name, held), ", such as "))
			}
			for _, review := range reviews {
				got = append(got, review.Message[:len("cannot tell")])
			}
			if got := strings.Join(got, "; "); got != test.want {
				t.Errorf("got %q, want %q; reviews: %v", got, test.want, reviews)
			}
		})
	}
}
