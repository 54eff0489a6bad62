package flux_test

import (
	"regexp"
	"strings"
	"testing"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/testkit/remotetest"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
)

func TestRemoteSources(t *testing.T) {
	NeedProgram(t, "git")
	server := remotetest.New(t)
	chart := remotetest.Files{"prod.yaml": "tone: prod\n"}
	for name, text := range chartFiles {
		chart[strings.TrimPrefix(name, "chart/")] = text
	}
	Check(t, server.AddChart(chart))
	Must(server.Commit("other", remotetest.Files{"app/a.yaml": configMap("tagged", "")}, "v1.0.0"))(t)
	Must(server.Commit("other", remotetest.Files{"app/a.yaml": configMap("newest", "")}))(t)
	Must(server.Commit("other", remotetest.Files(chartFiles)))(t)
	Must(server.AddArtifact("fleet", "latest", remotetest.Files{"a.yaml": configMap("pushed", "")}))(t)
	cache := Must(remote.New(remote.Options{}))(t)
	defer cache.CloseIdleConnections()

	git := func(ref string) string {
		return source("GitRepository", "other", "url: '"+server.Repository("other")+"', ref: {"+ref+"}")
	}
	fromGit := func(path string) string { return declare("shop", path, "kind: GitRepository, name: other") }
	release := func(kind string, spec ...string) string {
		return strings.NewReplacer(bootstrap, "kind: "+kind+", name: other", "./chart", map[string]string{"HelmRepository": "shop", "GitRepository": "chart"}[kind]).Replace(helmRelease(spec...))
	}
	charts := source("HelmRepository", "other", "url: '"+server.Charts+"'")
	for name, c := range map[string]struct{ text, want string }{
		"a branch":             {fromGit("./app") + git("branch: main"), `^rendered.*name: newest`},
		"a tag":                {fromGit("./app") + git("tag: v1.0.0"), `^rendered.*name: tagged`},
		"a range":              {fromGit("./app") + git("semver: 1.x"), `^rendered.*name: tagged`},
		"a missing tag":        {fromGit("./app") + git("tag: v1.0.1"), `^failed\nerror all.yaml:12 .*v1.0.1`},
		"a missing path":       {fromGit("./apq") + git("branch: main"), `^failed\nerror all.yaml:6 path ./apq .*did you mean "app"`},
		"an artifact":          {declare("shop", "./", "kind: OCIRepository, name: fleet") + source("OCIRepository", "fleet", "url: '"+server.Registry+"/fleet'"), `^rendered.*name: pushed`},
		"a chart":              {release("HelmRepository") + charts, `^rendered.*tone: plain`},
		"its values files":     {release("HelmRepository", "    valuesFiles: [values.yaml, prod.yaml]") + charts, `^rendered.*tone: prod\s+size: "1"`},
		"a missing version":    {release("HelmRepository", "    version: 2.x") + charts, `^failed\nerror all.yaml:9 .*the newest is 1.0.0`},
		"a chart in git":       {release("GitRepository") + git("branch: main"), `^rendered.*tone: plain`},
		"an OCI repository":    {release("HelmRepository") + source("HelmRepository", "other", "type: oci, url: '"+server.Registry+"/charts'"), `^rendered.*tone: plain`},
		"a source is not here": {release("HelmRepository"), `^unrendered its source HelmRepository other is not in the input`},
		"a chartRef": {
			"apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: shop, namespace: flux-system}\nspec: {chartRef: {kind: OCIRepository, name: shop}}\n---\n" +
				source("OCIRepository", "shop", "url: '"+server.Registry+"/charts/shop', ref: {tag: 1.0.0}"),
			`^rendered.*tone: plain`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := open(t, repository{"all.yaml": c.text}.write(t), workspace.Options{Settings: app.Settings{Fetcher: cache}})
			if got := describe(t, w.Apps[0]); !regexp.MustCompile("(?s)" + c.want).MatchString(got) {
				t.Errorf("got\n%s\nwant %s", got, c.want)
			}
		})
	}
}
