package lint

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/system/memo"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Lint is Run for the CRDs that parse cleanly and are not patches. The caller applies levels. Objects have no Index.
// It is for an editor, which lints again and again, so it runs the rules only on CRDs that have changed.
func (l *Linter) Lint(ctx context.Context, w *workspace.Workspace, levels report.Levels) ([]report.Object, error) {
	crds, err := w.Indexed(ctx, manifest.CRDKind.Kind)
	if err != nil {
		return nil, err
	}
	if l.cache == nil || !maps.Equal(levels, l.options.Levels) {
		l.options.Levels, l.cache = levels, new(memo.Table)
	}
	var sources []indexedObject
	for _, crd := range crds {
		if crd.MayBeCRD() && crd.ParsedCleanly() && !crd.IsCRDPatch() {
			sources = append(sources, indexedObject{Object: crd})
		}
	}
	objects, err := l.lintAll(ctx, w, sources)
	if err != nil {
		l.cache.SweepIncomplete()
		return objects, err
	}
	l.cache.Sweep()
	return objects, nil
}

// verdict is what the rules made of a CRD. It has no positions, since the same CRD may move or be patched from elsewhere.
type verdict struct {
	findings []func(*manifest.Object) report.Finding
	reason   string
}

func (s *subject) runRulesOnce(ctx context.Context) error {
	if s.cache == nil {
		return s.runRules(ctx)
	}
	key := memo.KeyOf(s.source.Digest())
	if known, ok := memo.Get[verdict](s.cache, key); ok {
		for _, locate := range known.findings {
			s.record(locate)
		}
		s.result.Reason = known.reason
		return nil
	}
	if err := cmp.Or(s.runRules(ctx), ctx.Err()); err != nil {
		return err
	}
	memo.Put(s.cache, key, verdict{slices.Clip(s.recorded), s.result.Reason})
	return nil
}
