package helm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
)

// loaded is a chart's files, with those of its dependencies beneath charts/. It is shared between releases.
type loaded struct {
	files []*archive.BufferedFile
	// written holds the real path of each file that the user can edit, by its name in files.
	written map[string]string
	digest  [sha256.Size]byte
}

// load reads a release's chart. Without one, the Result says why.
func load(_ context.Context, env *app.Env, release Release) (*loaded, app.Result, error) {
	l := &loaded{written: map[string]string{}}
	hash := sha256.New()
	files.Walk(release.Files, release.Chart, func(path string, entry fs.DirEntry) bool {
		if content, err := files.Read(release.Files, path); err == nil {
			name, _ := filepath.Rel(release.Chart, path)
			name = filepath.ToSlash(name)
			l.files, l.written[name] = append(l.files, &archive.BufferedFile{Name: name, Data: content}), files.Original(release.Files, path)
			_, _ = fmt.Fprintf(hash, "%q %q", name, content)
			env.Use(l.written[name])
		}
		return true
	})
	l.digest = [sha256.Size]byte(hash.Sum(nil))
	return l, app.Result{}, nil
}

// newChart returns a chart of its own for one run, which changes it.
func (l *loaded) newChart() (*chart.Chart, error) {
	var copies []*archive.BufferedFile
	for _, file := range l.files {
		copies = append(copies, new(*file))
	}
	return loader.LoadFiles(copies)
}

// mentions reports whether any of the chart's files holds a text.
func (l *loaded) mentions(text string) bool {
	return slices.ContainsFunc(l.files, func(file *archive.BufferedFile) bool { return bytes.Contains(file.Data, []byte(text)) })
}
