package workspace

import (
	"context"
	"fmt"
	"slices"

	"github.com/crdkit/crdkit/internal/system/memo"
	"github.com/crdkit/crdkit/internal/system/parallel"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Unchanged maps each of the Files that is the same in an earlier workspace to its counterpart there.
// An app's output is the same only if all that the app read is.
func (w *Workspace) Unchanged(ctx context.Context, before *Workspace) (map[*manifest.File]*manifest.File, error) {
	earlier, same := map[memo.Key][]*manifest.File{}, map[*manifest.File]*manifest.File{}
	err := before.fingerprints(ctx, func(file *manifest.File, key memo.Key) { earlier[key] = append(earlier[key], file) })
	if err != nil {
		return nil, err
	}
	return same, w.fingerprints(ctx, func(file *manifest.File, key memo.Key) {
		if len(earlier[key]) > 0 {
			same[file], earlier[key] = earlier[key][0], earlier[key][1:]
		}
	})
}

func (w *Workspace) fingerprints(ctx context.Context, use func(*manifest.File, memo.Key)) error {
	next := 0
	return parallel.Ordered(ctx, parallel.Each(w.Files), w.fingerprint, func(key memo.Key) error {
		use(w.Files[next], key)
		next++
		return nil
	})
}

type contentKey string

// fingerprint hashes a file's text and, for an app's output, all that the app read. It does not depend on where the input is.
func (w *Workspace) fingerprint(_ context.Context, file *manifest.File) (memo.Key, error) {
	documents, err := file.Documents()
	key := memo.KeyOf(file.Relative, file.Skip)
	for _, document := range documents {
		key = memo.KeyOf(key, document.Key())
	}
	a := w.byOutput[file]
	if a == nil {
		return key, err
	}
	key = memo.KeyOf(key, w.outputs[a].notes, a.Postponed, a.Namespace, string(a.Status), len(a.Missing), fmt.Sprintf("%T", a.Deployer))
	if a.Declaration != nil {
		key = memo.KeyOf(key, a.Declaration.Load().Digest())
	}
	// A change to another app can alter the findings, as when that was the only one in which a shared patch matched.
	for _, finding := range a.Findings {
		key = memo.KeyOf(key, finding.Rule, finding.Line, finding.Column)
	}
	for _, path := range slices.Compact(slices.Sorted(slices.Values(w.outputs[a].used))) {
		content := w.input.Once(contentKey(path), func() any {
			content, err := files.Read(w.input.Files, path)
			if err != nil { // it may be an empty folder, which git does not keep
				return nil
			}
			_, isNew := w.input.newValues[path]
			return memo.KeyOf(content, isNew)
		})
		if content != nil {
			key = memo.KeyOf(key, content)
		}
	}
	return key, err
}

// Only returns a view with some of the Files, and with their Apps.
func (w *Workspace) Only(keep func(*manifest.File) bool) *Workspace {
	part := *w
	part.Files, part.Apps = nil, nil
	for _, file := range w.Files {
		if !keep(file) {
			continue
		}
		if part.Files = append(part.Files, file); w.byOutput[file] != nil {
			part.Apps = append(part.Apps, w.byOutput[file])
		}
	}
	return &part
}
