package helm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/system/memo"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

const (
	valuesFile = "values.yaml"
	schemaFile = "values.schema.json"
)

// loaded is a chart's files, with those of its dependencies unpacked beneath charts/. It is shared between releases.
type loaded struct {
	files []*archive.BufferedFile
	// written holds the real path of each file that the user can edit, by its name in files.
	written map[string]string
	digest  [sha256.Size]byte
	// own holds the real paths that are part of the chart whether or not it is rendered.
	own []string
	// hasFetchedDependency is set if some of the files were downloaded, and so are in none of the user's folders.
	hasFetchedDependency bool

	// parsed is nil if the chart cannot be rendered. Then one of refusal and err says why.
	parsed  *chart.Chart
	refusal app.Result
	err     error

	// names finds a file's name by its first byte, since Helm renames files and keeps their data.
	names map[*byte]string
	memo  sync.Map // of func() any
}

// stop ends loading with a Result. A finding with no file is reported where the release names the chart.
type stop struct{ app.Result }

func (s stop) Error() string {
	_, reason := s.Outcome()
	return reason
}

type loadKey struct {
	source files.Source
	chart  string
}

// load reads a release's chart. Without one, the Result says why.
func load(ctx context.Context, env *app.Env, release Release) (*loaded, app.Result, error) {
	key := loadKey{release.Files, release.Chart}
	if !reflect.ValueOf(key.source).Comparable() {
		key.source = nil // only the workspace's own files can be of such a type
	}
	l := app.Once(env, key, func() *loaded {
		l := &loaded{written: map[string]string{}, names: map[*byte]string{}}
		r := &reader{loaded: l, env: env, budget: archive.MaxDecompressedChartSize}
		err := r.addChart(ctx, release.Files, release.Chart, "")
		if err == nil {
			err = r.parse()
		}
		if stopped, ok := errors.AsType[stop](err); ok {
			l.refusal = stopped.Result
		} else {
			l.err = err
		}
		return l
	})
	env.Use(l.own...)
	env.Charts = append(env.Charts, l.describe(release))
	if l.parsed != nil {
		return l, app.Result{}, nil
	}
	result := l.refusal
	result.Findings = slices.Clone(result.Findings)
	for i, finding := range result.Findings {
		if finding.File == "" {
			result.Findings[i] = finding.At(release.Declared.Position())
		}
	}
	return nil, result, l.err
}

// parsedChart is the part of loaded that depends only on its digest.
type parsedChart struct {
	files []*archive.BufferedFile
	names map[*byte]string
	chart *chart.Chart
}

// parse has Helm read the files.
func (r *reader) parse() error {
	hash := sha256.New()
	var copies []*archive.BufferedFile
	for _, file := range r.files {
		_, _ = fmt.Fprintf(hash, "%q %d ", file.Name, len(file.Data))
		hash.Write(file.Data)
		if copies = append(copies, new(*file)); len(file.Data) > 0 {
			r.names[&file.Data[0]] = file.Name
		}
	}
	r.digest = [sha256.Size]byte(hash.Sum(nil))
	key := memo.KeyOf(r.digest)
	if earlier, ok := memo.Get[parsedChart](r.env.Memo(), key); ok {
		r.files, r.names, r.parsed = earlier.files, earlier.names, earlier.chart
		return nil
	}
	parsed, err := loader.LoadFiles(copies)
	if err != nil {
		return r.blame(err)
	}
	if isLibrary(parsed.Metadata) {
		return r.refuse("", "library charts are not installable")
	}
	if countUses(parsed) > maxSubcharts {
		return r.pastLimit(fmt.Sprintf("with each alias counted, the chart has more subcharts than the limit of %d", maxSubcharts))
	}
	r.parsed = parsed
	memo.Put(r.env.Memo(), key, parsedChart{r.files, r.names, parsed})
	return nil
}

// countUses counts a chart and its subcharts, which Helm copies for each alias.
func countUses(c *chart.Chart) int {
	total := 1
	for _, subchart := range c.Dependencies() {
		aliases := 0
		for _, dependency := range c.Metadata.Dependencies {
			if dependency.Name == subchart.Name() {
				aliases++
			}
		}
		total = min(total+max(aliases, 1)*countUses(subchart), maxSubcharts+1)
	}
	return total
}

// blame finds the file that kept Helm from loading a chart.
func (r *reader) blame(err error) error {
	for _, file := range r.files {
		switch nameInChart(file.Name) {
		case valuesFile:
			if _, finding := ParseValues(file.Data); finding != nil {
				return r.refuseAt(file.Name, *finding)
			}
		case manifest.ChartFile:
			if _, err := r.metadata(strings.TrimSuffix(file.Name, manifest.ChartFile)); err != nil {
				return err
			}
		}
	}
	return r.refuse(manifest.ChartFile, err.Error())
}

// refuse returns an error at the top of one of the chart's files.
func (r *reader) refuse(name, message string) error {
	return r.refuseAt(name, app.BuildError(manifest.NodeAt(report.Position{Line: 1}), message, ""))
}

func (r *reader) refuseAt(name string, finding report.Finding) error {
	if real := r.written[name]; real != "" {
		finding.File = r.env.Display(real)
	} else if name != "" {
		finding.Message = "the chart's " + name + ": " + finding.Message
	}
	return stop{app.Result{Findings: []report.Finding{finding}}}
}

func isLibrary(metadata *chart.Metadata) bool { return metadata.Type == "library" }

// nameInChart returns a file's name within the chart or subchart that holds it.
func nameInChart(name string) string {
	for {
		parts := strings.SplitN(name, "/", 3)
		if len(parts) < 3 || parts[0] != "charts" {
			return name
		}
		name = parts[2]
	}
}

// isOwn reports whether a file means nothing without its chart. Those in crds/ can also be applied as they are.
func isOwn(name string) bool {
	name = nameInChart(name)
	switch top, _, _ := strings.Cut(name, "/"); top {
	case manifest.ChartFile, "Chart.lock", "requirements.yaml", "requirements.lock", valuesFile, schemaFile, ".helmignore", "templates", "charts":
		return true
	}
	return isValueSet(name)
}

// file returns the file of a name, or nil.
func (l *loaded) file(name string) *archive.BufferedFile {
	if i := slices.IndexFunc(l.files, func(file *archive.BufferedFile) bool { return file.Name == name }); i >= 0 {
		return l.files[i]
	}
	return nil
}

// nameOf returns the name in files of one that Helm has loaded. An empty file has none.
func (l *loaded) nameOf(data []byte) string {
	if len(data) == 0 {
		return ""
	}
	return l.names[&data[0]]
}

// once returns the result of the first call with the same key, for all releases of a chart.
func once[T any](l *loaded, key any, work func() T) T {
	get, known := l.memo.Load(key)
	if !known {
		get, _ = l.memo.LoadOrStore(key, sync.OnceValue(func() any { return work() }))
	}
	return get.(func() any)().(T)
}

// newChart returns a chart of its own for one run, which changes it. Only the files' data is shared.
func (l *loaded) newChart() *chart.Chart { return copyChart(l.parsed) }

func copyChart(original *chart.Chart) *chart.Chart {
	c := new(*original)
	c.Metadata = new(*c.Metadata)
	c.Metadata.Dependencies, c.Templates = copyEach(c.Metadata.Dependencies), copyEach(c.Templates)
	c.SetDependencies()
	// Helm's own order is that of a map.
	for _, subchart := range slices.SortedFunc(slices.Values(original.Dependencies()), func(a, b *chart.Chart) int {
		return cmp.Or(cmp.Compare(a.Name(), b.Name()), cmp.Compare(a.Metadata.Version, b.Metadata.Version))
	}) {
		c.AddDependency(copyChart(subchart))
	}
	return c
}

func copyEach[T any](items []*T) []*T {
	items = slices.Clone(items)
	for i, item := range items {
		items[i] = new(*item)
	}
	return items
}

// eachTemplate visits the templates of a chart and of its subcharts, with Helm's names for them.
func eachTemplate(c *chart.Chart, visit func(name string, file *common.File)) {
	for _, file := range c.Templates {
		visit(path.Join(c.ChartFullPath(), file.Name), file)
	}
	for _, subchart := range c.Dependencies() {
		eachTemplate(subchart, visit)
	}
}

type mentionKey string

// mentions reports whether any of the files that a template may execute holds a text.
func (l *loaded) mentions(text string) bool {
	return once(l, mentionKey(text), func() bool {
		return slices.ContainsFunc(l.files, func(file *archive.BufferedFile) bool {
			return !strings.HasPrefix(nameInChart(file.Name), "crds/") && path.Ext(file.Name) != ".md" && bytes.Contains(file.Data, []byte(text))
		})
	})
}
