// Package lint finds errors in CustomResourceDefinitions, and likely mistakes
// that the server accepts.
package lint

import (
	"context"
	"fmt"
	"io"

	"github.com/crdkit/crdkit/internal/crd/crdfile"
	"github.com/crdkit/crdkit/internal/release"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/system/parallel"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/verdict/finding"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Options tune a run. The zero value judges for the newest Kubernetes.
type Options struct {
	// KubernetesVersion is the release whose server judges, such as "1.37".
	KubernetesVersion string
	// Conventions turns on every opt-in rule.
	Conventions bool
	// Exclude lists globs of files and folders to leave out.
	Exclude []string
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Levels turns on the opt-in rules that it gives a level. The caller applies it.
	Levels report.Levels
}

// Run lints the CRDs in paths, and returns one Object for each, in input order.
// Text that may be a CRD and cannot be read is an invalid Object too. Input with
// neither is crdfile.ErrNone.
func Run(ctx context.Context, paths []string, options Options) ([]report.Object, error) {
	server, err := dryrun.New(release.Settings{Version: options.KubernetesVersion})
	if err != nil {
		return nil, err
	}
	files, err := manifest.List(ctx, paths, manifest.Options{Stdin: options.Stdin, Exclude: options.Exclude})
	if err != nil {
		return nil, err
	}
	var sources []placed
	var crds []*manifest.Object
	next := map[*manifest.File]int{}
	err = manifest.Scan(ctx, files, "", func(object *manifest.Object) error {
		if mayBeCRD(object) {
			sources, crds = append(sources, placed{object, next[object.File]}), append(crds, object)
		}
		next[object.File]++
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(sources) == 0 {
		return nil, crdfile.ErrNone
	}
	if err := manifest.RefuseCRDPatches(crds); err != nil {
		return nil, err
	}

	// Work is spread by CRD, not by document: one List may hold a whole cluster's.
	var objects []report.Object
	err = parallel.Ordered(ctx, parallel.Each(sources), linter{options, server}.lint, func(object report.Object) error {
		objects = append(objects, object)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return objects, checkEstablishment(crds, objects)
}

// placed is an object with its index in its file.
type placed struct {
	*manifest.Object
	index int
}

func mayBeCRD(object *manifest.Object) bool {
	broken := len(object.Faults) > 0 && (object.Content == nil || object.Kind == "")
	return object.Skip == "" && (object.Kind == manifest.CRDKind.Kind || broken)
}

type linter struct {
	options Options
	server  *dryrun.Server
}

func (l linter) lint(ctx context.Context, source placed) (report.Object, error) {
	s := &subject{linter: l, source: source.Object, result: report.Object{
		File: source.File.Path, Index: source.index, Line: source.Line, Template: source.Template,
		APIVersion: source.APIVersion, Kind: source.Kind, Name: source.Name,
		Status: report.Valid, Findings: []report.Finding{},
	}}
	if err := s.runRules(ctx); err != nil {
		return report.Object{}, fmt.Errorf("%s:%d: %w", source.File.Path, source.Line, err)
	}
	finding.Settle(&s.result)
	return s.result, nil
}
