package lsp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/check"
	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/crd/diff"
	"github.com/crdkit/crdkit/internal/crd/lint"
	"github.com/crdkit/crdkit/internal/lsp/project"
	"github.com/crdkit/crdkit/internal/release"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/report/waiver"
	"github.com/crdkit/crdkit/internal/system/bug"
	"github.com/crdkit/crdkit/internal/verdict/rules"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// checks runs check and lint on one project, view after view.
type checks struct {
	checker check.Checker
	// unsaved is what the checker has been given.
	unsaved map[string][]byte

	linter  *lint.Linter
	release release.Settings

	// failure is the last error that stopped the checks, and shown the last that the user saw. Success clears both.
	failure, shown string
	// reviews are those that have been logged.
	reviews []string
}

// outcome is what the checks of one project gave.
type outcome struct {
	// checked and linted hold only objects with findings.
	checked, linted []report.Object
	// crdFiles are those with a CRD, by their names in the report.
	crdFiles []string
	reviews  []string
	err      error
}

func (c *checks) check(ctx context.Context, p *project.Project, given settings) (o outcome) {
	defer bug.Recover(&o.err)
	options, err := check.LoadOptions(files.AsFS(p.Files), check.Options{})
	if err != nil {
		return outcome{err: err}
	}
	if err := report.Levels(options.Rules).Check(slices.Concat(rules.All(), lint.Rules(), diff.Rules())); err != nil {
		return outcome{err: fmt.Errorf("%s: %w", config.FileName, err)}
	}
	options.Changed = false // it saves time in CI, and here it would hide the older errors of a file until that is edited
	c.checker.FS = files.AsFS(p.Disk)
	c.checker.Options, o.reviews = withEditorsSettings(options, p.Root, given)
	c.setUnsaved(p.Unsaved)
	result, err := c.checker.Check(ctx, ".")
	if !errors.Is(err, check.ErrNoObjects) {
		o.err = err
	}
	if result == nil {
		return o
	}
	for _, object := range result.Objects {
		if len(object.Findings) > 0 {
			o.checked = append(o.checked, object)
		}
		if object.Kind == manifest.CRDKind.Kind {
			o.crdFiles = append(o.crdFiles, object.File)
		}
	}
	o.crdFiles = slices.Compact(o.crdFiles)
	for _, review := range result.Reviews {
		o.reviews = append(o.reviews, review.Message)
	}
	return o
}

// withEditorsSettings lets only the editor's settings allow downloads: opening a repository must not be enough to start one.
func withEditorsSettings(options check.Options, root string, given settings) (_ check.Options, reviews []string) {
	const why = " is not used, since fetch is off in the editor's settings"
	if options.Fetch && !given.Fetch {
		reviews = append(reviews, "crdkit.yaml's fetch"+why)
	}
	locations := options.SchemaLocations
	options.Fetch, options.SchemaLocations = given.Fetch, nil
	for i, location := range locations {
		switch isURL := strings.Contains(location, "://"); {
		case isURL && !given.Fetch && !strings.HasPrefix(location, "file:///"):
			reviews = append(reviews, fmt.Sprintf("crdkit.yaml's schema-location %d%s", i+1, why)) // a URL may hold a password
		case isURL || location == "default" || filepath.IsAbs(location):
			options.SchemaLocations = append(options.SchemaLocations, location)
		default: // schemas are read from the process's working folder
			options.SchemaLocations = append(options.SchemaLocations, root+"/"+location)
		}
	}
	return options, reviews
}

func (c *checks) setUnsaved(unsaved map[string][]byte) {
	for path := range c.unsaved {
		if unsaved[path] == nil {
			c.checker.SetUnsaved(path, nil)
		}
	}
	for path, content := range unsaved {
		if old := c.unsaved[path]; old == nil || !bytes.Equal(old, content) {
			c.checker.SetUnsaved(path, content)
		}
	}
	c.unsaved = unsaved
}

// lint follows a check of the same view, whose options it takes.
func (c *checks) lint(ctx context.Context, p *project.Project) (objects []report.Object, err error) {
	defer bug.Recover(&err)
	options := c.checker.Options
	settings := release.Settings{Version: options.KubernetesVersion, FeatureGates: options.FeatureGates, RuntimeConfig: options.RuntimeConfig}
	if c.linter == nil || !reflect.DeepEqual(settings, c.release) {
		if c.linter, err = lint.NewLinter(settings); err != nil {
			return nil, err
		}
		c.release = settings
	}
	waivers, err := waiver.NewSet(options.Waivers, p.Root)
	if err != nil {
		return nil, err
	}
	if p.Fetcher != nil { // crdkit lint downloads nothing
		p = p.Next(p.Unsaved)
	}
	w, err := p.Workspace(ctx)
	if err != nil {
		return nil, err
	}
	all, err := c.linter.Lint(ctx, w, options.Rules)
	for _, object := range all {
		if object, _ = waivers.Apply(report.Levels(options.Rules).Apply(object, true)); len(object.Findings) > 0 {
			objects = append(objects, object)
		}
	}
	return objects, err
}
