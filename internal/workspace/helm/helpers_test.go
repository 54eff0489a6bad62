package helm_test

import (
	"fmt"
	"maps"
	"testing"
	"testing/fstest"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/testkit/remotetest"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/files"
)

// chartFiles holds files' contents, by their paths.
type chartFiles map[string]string

// thingHead is the first three lines of an object. The fields of its spec follow.
const thingHead = "apiVersion: v1\nkind: Thing\nspec:\n"

func chartNamed(name string) string { return "apiVersion: v2\nname: " + name + "\nversion: 1.0.0\n" }

// openChart opens a chart in the folder c, with the values of mine.yaml, or with its own sets if there are none.
func openChart(t *testing.T, chart chartFiles, values string) *workspace.Workspace {
	t.Helper()
	fsys := fstest.MapFS{"c/Chart.yaml": {Data: []byte(chartNamed("shop"))}, "mine.yaml": {Data: []byte(values)}}
	for name, text := range chart {
		fsys["c/"+name] = &fstest.MapFile{Data: []byte(text)}
	}
	options := workspace.Options{Files: files.FromFS(fsys)}
	if values != "" {
		options.ValuesFiles = []string{"mine.yaml"}
	}
	return testkit.Must(workspace.Open(t.Context(), []string{"c"}, options))(t)
}

// archiveOf packs a chart, and adds its Chart.yaml.
func archiveOf(t *testing.T, name string, chart chartFiles) string {
	t.Helper()
	chart = maps.Clone(chart)
	chart["Chart.yaml"] = chartNamed(name)
	return string(testkit.Must(remotetest.Archive(name+"/", remotetest.Files(chart)))(t))
}

// positions formats a position and the related ones, as "FILE:LINE < FILE:LINE".
func positions(file string, line int, related report.Related) string {
	text := fmt.Sprintf("%s:%d", file, line)
	for _, other := range related.All() {
		text += fmt.Sprintf(" < %s:%d", other.File, other.Line)
	}
	return text
}
