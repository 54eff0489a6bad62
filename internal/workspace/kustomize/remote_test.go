package kustomize_test

import (
	"fmt"
	"regexp"
	"testing"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/testkit/remotetest"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

func TestRemoteParts(t *testing.T) {
	NeedProgram(t, "git")
	server := remotetest.New(t)
	file, repository := server.AddFile("/mill.yaml", []byte(deployment)), server.Repository("bases")
	patch := server.AddFile("/patch.yaml", []byte("apiVersion: v1\nkind: Service\nmetadata: {name: tug}\nspec: {type: NodePort}\n"))
	Must(server.Commit("bases", remotetest.Files{
		"base/" + top: "resources: [tug.yaml]", "base/tug.yaml": service,
		"outer/" + top:  "resources: [../base, '" + file + "']",
		"escape/" + top: "resources: [../../..]",
		"loop/" + top:   "resources: ['" + repository + "//loop?ref=v1.0.0']",
	}, "v1.0.0"))(t)
	Check(t, server.AddChart(remotetest.Files{"Chart.yaml": "{apiVersion: v2, name: shop, version: 1.0.0}", "templates/a.yaml": service}))
	cache := Must(remote.New(remote.Options{}))(t)
	defer cache.CloseIdleConnections()

	base := func(folder string) string { return "resources: ['" + repository + "//" + folder + "?ref=v1.0.0']\n" }
	for name, c := range map[string]struct{ text, want string }{
		"a file":                  {"resources: ['" + file + "']", `^rendered; Deployment at http://\S+/mill.yaml:1$`},
		"a patch":                 {"resources: [tug.yaml]\npatches: [{path: '" + patch + "'}]", `^rendered; Service at tug.yaml:1$`},
		"a base":                  {base("base"), `^rendered; Service at \S*bases\S*/base/tug.yaml:1$`},
		"a base with more":        {base("outer"), `^rendered; Service at \S+; Deployment at http`},
		"a missing folder":        {base("gone"), `^failed \S+ has no folder gone$`},
		"a missing file":          {"resources: [tug.yaml, '" + server.URL + "/gone.yaml']", `^partial .*gone.yaml.*; Service`},
		"a way out of repository": {base("escape"), `^failed ../../.. is outside the repository`},
		"a cycle":                 {base("loop"), `^failed .*cycle`},
		"a chart":                 {"helmCharts: [{name: shop, version: 1.0.0, repo: '" + server.Charts + "'}]", `^rendered; Service at kustomization.yaml:1$`},
	} {
		t.Run(name, func(t *testing.T) {
			enter(t, tree{top: c.text})
			w := Must(workspace.Open(t.Context(), []string{"."}, workspace.Options{Settings: app.Settings{Fetcher: cache}}))(t)
			got := string(w.Apps[0].Status)
			if w.Apps[0].Reason != "" {
				got += " " + w.Apps[0].Reason
			}
			Check(t, w.Scan(t.Context(), func(object *manifest.Object) error {
				if object.File.IsRendered() {
					got += fmt.Sprintf("; %s at %s", object.Kind, object.Position())
				}
				return nil
			}))
			if !regexp.MustCompile(c.want).MatchString(got) {
				t.Errorf("got %s\nwant %s", got, c.want)
			}
		})
	}
}
