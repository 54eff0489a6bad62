package lint

import (
	"cmp"
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"sync"

	"github.com/crdkit/crdkit/internal/release"
	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Linter lints a workspace again and again, as an editor does, and runs the rules only on CRDs that have changed.
// It is not safe for concurrent use.
type Linter struct{ linter linter }

// NewLinter returns a Linter that judges as the given release.
func NewLinter(settings release.Settings) (*Linter, error) {
	server, err := dryrun.New(settings)
	if err != nil {
		return nil, err
	}
	return &Linter{linter{release: settings, server: server, cache: new(cache)}}, nil
}

// Lint is Run for the CRDs that parse cleanly and are not patches. The caller applies levels. Objects have no Index.
func (l *Linter) Lint(ctx context.Context, w *workspace.Workspace, levels report.Levels) ([]report.Object, error) {
	crds, err := w.Indexed(ctx, manifest.CRDKind.Kind)
	if err != nil {
		return nil, err
	}
	if !maps.Equal(levels, l.linter.options.Levels) {
		l.linter.options.Levels = levels
		l.linter.cache.Clear()
	}
	var sources []indexedObject
	used := map[digest]bool{}
	for _, crd := range crds {
		if crd.MayBeCRD() && crd.ParsedCleanly() && !crd.IsCRDPatch() {
			sources, used[crd.Digest()] = append(sources, indexedObject{Object: crd}), true
		}
	}
	l.linter.cache.Range(func(key, _ any) bool {
		if !used[key.(digest)] {
			l.linter.cache.Delete(key)
		}
		return true
	})
	return l.linter.lintAll(ctx, w, sources)
}

type digest = [sha256.Size]byte

// cache holds a verdict for the digest of each CRD.
type cache = sync.Map

// verdict is what the rules made of a CRD. It has no positions, since the same CRD may move or be patched from elsewhere.
type verdict struct {
	findings []func(*manifest.Object) report.Finding
	reason   string
}

func (s *subject) runRulesOnce(ctx context.Context) error {
	if s.cache == nil {
		return s.runRules(ctx)
	}
	key := s.source.Digest()
	if known, ok := s.cache.Load(key); ok {
		for _, locate := range known.(verdict).findings {
			s.record(locate)
		}
		s.result.Reason = known.(verdict).reason
		return nil
	}
	if err := cmp.Or(s.runRules(ctx), ctx.Err()); err != nil {
		return err
	}
	s.cache.Store(key, verdict{slices.Clip(s.recorded), s.result.Reason})
	return nil
}
