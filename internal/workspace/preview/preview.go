// Package preview prints what a workspace would apply, or how that differs from another's.
package preview

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/text/yamltext"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Options tune the output.
type Options struct {
	// ShowSecrets prints the values of Secrets, which are otherwise masked.
	ShowSecrets bool
	// Skip, if set, picks objects to leave out.
	Skip func(*manifest.Object) bool
}

// Result counts what was printed, and holds what could not be.
type Result struct {
	Objects int
	// Broken has an entry for each app or document with an error.
	Broken []report.Object
	// Reviews name what was not rendered, or could not be compared.
	Reviews []report.Review
}

// each hands over the objects as their deployers would send them.
func each(ctx context.Context, w *workspace.Workspace, options Options, use func(*manifest.Object) error) (result Result, err error) {
	result.Reviews = w.Reviews()
	for _, a := range w.Apps {
		if entry, _ := workspace.EntryOf(a); entry.Status == report.Invalid {
			result.Broken = append(result.Broken, entry)
		}
	}
	err = w.Scan(ctx, func(object *manifest.Object) error {
		switch {
		case object.Skip != "" || options.Skip != nil && options.Skip(object):
		case object.Content == nil || object.Kind == "":
			entry := object.Report()
			entry.Status, entry.Findings = report.Invalid, object.Findings
			result.Broken = append(result.Broken, entry)
		case w.AppOf(object.File).Prepare(object).Skip == "":
			result.Objects++
			return use(object)
		}
		return nil
	})
	return result, err
}

// Print writes each object as a YAML document.
func Print(ctx context.Context, out io.Writer, w *workspace.Workspace, options Options) (Result, error) {
	return each(ctx, w, options, func(object *manifest.Object) error {
		text, err := marshal(options.masked(w, object, nil, ""))
		if err == nil {
			_, err = fmt.Fprintf(out, "---\n# %s\n%s", report.Printable(strings.ReplaceAll(sourceOf(object), "\n", " ")), text)
		}
		return err
	})
}

func sourceOf(object *manifest.Object) string {
	switch {
	case object.Template != "":
		return "Source: " + object.Template
	case object.File.App != "":
		return "App: " + object.File.App
	}
	return "File: " + object.File.Path
}

func marshal(content any) ([]byte, error) {
	if content == nil {
		return nil, nil
	}
	return yamltext.Marshal(content)
}
