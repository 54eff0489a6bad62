package workspace_test

import (
	"os"
	"os/exec"
	"testing"

	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/testkit/remotetest"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
)

const shopChart = "apiVersion: v2\nname: shop\nversion: 1.0.0\n"

// commit makes a new working folder, with the files in git. It returns that revision of the folder shop.
func commit(t *testing.T, contents tree) *workspace.Previous {
	t.Helper()
	NeedProgram(t, "git")
	// The user's own settings could sign the commit, or run hooks.
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Chdir(t.TempDir())
	for name, text := range contents {
		WriteFile(t, name, text)
	}
	for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "First"}} {
		Check(t, exec.CommandContext(t.Context(), "git", args...).Run())
	}
	previous := Must(workspace.FindPrevious(t.Context(), "git:HEAD", []string{"shop"}, nil))(t)
	t.Cleanup(previous.Close)
	return previous
}

func TestANewValuesFileIsAChange(t *testing.T) {
	previous := commit(t, tree{"shop/Chart.yaml": shopChart, "shop/templates/a.yaml": configMap("{{ .Values.name }}"), "old.yaml": "name: a\n"})
	WriteFile(t, "new.yaml", "name: b\n")
	for file, want := range map[string]bool{"old.yaml": false, "new.yaml": true} {
		options := workspace.Options{Settings: app.Settings{ValuesFiles: []string{file}}}
		now := Must(workspace.Open(t.Context(), []string{"shop"}, options))(t)
		unchanged := Must(now.Unchanged(t.Context(), Must(previous.Open(t.Context(), options))(t)))(t)
		if got := unchanged[now.Apps[0].Output] == nil; got != want {
			t.Errorf("with %s, the chart has changed: got %t, want %t", file, got, want)
		}
	}
}

// The dependency may have a CRD that a changed object needs, and the chart's folder does not show that.
func TestAChartWithAFetchedDependencyIsNotPostponed(t *testing.T) {
	server := remotetest.New(t)
	Check(t, server.AddChart(remotetest.Files{"Chart.yaml": "apiVersion: v2\nname: db\nversion: 1.0.0\n", "templates/a.yaml": configMap("db")}))
	cache := Must(remote.New(remote.Options{Folder: t.TempDir()}))(t)
	defer cache.CloseIdleConnections()
	for dependencies, want := range map[string]bool{"": true, "{name: db, version: 1.0.0, repository: '" + server.Charts + "'}": false} {
		previous := commit(t, tree{"shop/Chart.yaml": shopChart + "dependencies: [" + dependencies + "]\n", "shop/templates/a.yaml": configMap("shop")})
		options := workspace.Options{Postpone: previous.Postponement(nil), Settings: app.Settings{Fetcher: cache}}
		if got := Must(workspace.Open(t.Context(), []string{"shop"}, options))(t).Apps[0].Postponed; got != want {
			t.Errorf("with the dependencies [%s], the chart is postponed: got %t, want %t", dependencies, got, want)
		}
	}
}
