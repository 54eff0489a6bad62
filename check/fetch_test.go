package check_test

import (
	"path/filepath"
	"testing"

	"github.com/crdkit/crdkit/check"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/testkit/remotetest"
)

func TestOneFetcherServesAllChecks(t *testing.T) {
	s, folder := remotetest.New(t), t.TempDir()
	Check(t, s.AddChart(remotetest.Files{
		"Chart.yaml":       "{apiVersion: v2, name: db, version: 1.0.0}",
		"templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: db}}",
	}))
	for _, side := range []string{"old", "new"} {
		WriteFile(t, filepath.Join(folder, side, "Chart.yaml"),
			"{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{name: db, version: 1.x, repository: '"+s.Charts+"'}]}")
	}
	var downloads int64
	checker := check.Checker{Options: check.Options{Fetch: true, Previous: filepath.Join(folder, "old")}}
	for range 2 {
		checker.Options.FetchProgress = func(done, _ int64) { downloads = done }
		if report := Must(checker.Check(t.Context(), filepath.Join(folder, "new")))(t); report.Summary.Valid != 1 {
			t.Errorf("got %+v", report.Summary)
		}
	}
	if requests := s.Count("/charts/"); requests != 2 || downloads == 0 {
		t.Errorf("made %d requests for an index and a chart, and the progress is %d", requests, downloads)
	}
}
