// Package lint finds errors in CustomResourceDefinitions, and likely mistakes
// that the server accepts.
package lint

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/crdkit/crdkit/internal/release"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/system/memo"
	"github.com/crdkit/crdkit/internal/system/parallel"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/verdict/finding"
	"github.com/crdkit/crdkit/internal/workspace"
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

// Linter judges CRDs as one release. It is not safe for concurrent use.
type Linter struct {
	options Options
	release release.Settings
	server  *dryrun.Server
	// cache holds a verdict for each CRD's digest. Run has none.
	cache *memo.Table
}

// NewLinter returns a Linter that judges as the given release.
func NewLinter(settings release.Settings) (*Linter, error) {
	server, err := dryrun.New(settings)
	if err != nil {
		return nil, err
	}
	return &Linter{release: settings, server: server}, nil
}

// Run lints the CRDs in paths, and returns one Object for each, in input order.
// Text that may be a CRD and cannot be read is an invalid Object too. Input with
// neither is workspace.ErrNoCRD.
func Run(ctx context.Context, paths []string, options Options) ([]report.Object, []report.Review, error) {
	l, err := NewLinter(release.Settings{Version: options.KubernetesVersion})
	if err != nil {
		return nil, nil, err
	}
	l.options = options
	w, err := workspace.Open(ctx, paths, workspace.Options{Stdin: options.Stdin, Exclude: options.Exclude})
	if err == nil {
		err = w.RequireCRDApps()
	}
	if err != nil {
		return nil, nil, err
	}
	var sources []indexedObject
	var crds []*manifest.Object
	reviews, next := w.Reviews(), map[*manifest.File]int{}
	err = w.Scan(ctx, func(object *manifest.Object) error {
		if object.Unreadable {
			reviews = append(reviews, report.Review{Message: object.Err().Error()})
		} else if object.MayBeCRD() || object.Skip == "" && object.Content == nil {
			sources, crds = append(sources, indexedObject{object, next[object.File]}), append(crds, object)
		}
		next[object.File]++
		return nil
	})
	if err == nil {
		err = workspace.RefuseCRDPatches(crds)
	}
	if err != nil {
		return nil, nil, err
	}
	if len(sources) == 0 {
		return nil, nil, workspace.ErrNoCRD
	}
	objects, err := l.lintAll(ctx, w, sources)
	return objects, reviews, err
}

func (l *Linter) lintAll(ctx context.Context, w *workspace.Workspace, sources []indexedObject) (objects []report.Object, err error) {
	// Work is spread by CRD, not by document: one List may hold a whole cluster's.
	err = parallel.Ordered(ctx, parallel.Each(sources), l.lint, func(object report.Object) error {
		objects = append(objects, object)
		return nil
	})
	if err != nil {
		return nil, err
	}
	byCluster := map[string][]int{}
	for i, source := range sources {
		byCluster[w.ClusterOf(source.File)] = append(byCluster[w.ClusterOf(source.File)], i)
	}
	for _, members := range byCluster {
		err = errors.Join(err, checkEstablishment(sources, objects, members))
	}
	return objects, err
}

// indexedObject is an object with its index in its file.
type indexedObject struct {
	*manifest.Object
	index int
}

func (l *Linter) lint(ctx context.Context, source indexedObject) (report.Object, error) {
	s := &subject{Linter: l, source: source.Object, result: source.Report()}
	s.result.Index = source.index
	if err := s.runRulesOnce(ctx); err != nil {
		return report.Object{}, fmt.Errorf("%s: %w", source.Position(), err)
	}
	finding.Settle(&s.result)
	return s.result, nil
}
