package helm

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

const (
	// maxFiles bounds the files and folders of a chart, which links and archives can multiply.
	maxFiles = 100_000
	// maxNesting bounds a chain of subcharts.
	maxNesting = 20
	// maxSubcharts bounds all of them.
	maxSubcharts = 1000
)

// reader gathers a chart's files as Helm's loader does, from any files.Source.
type reader struct {
	*loaded
	env *app.Env
	// budget is what is left of Helm's limit on a chart's size.
	budget  int64
	entries int
	// open holds the folders that are being read, to tell a loop.
	open []string
}

// addChart adds a folder or an archive. prefix is empty, or like charts/db/.
func (r *reader) addChart(ctx context.Context, source files.Source, at, prefix string) error {
	if !files.IsFolder(source, at) {
		r.own = append(r.own, files.Original(source, at))
		content, err := r.read(source, at)
		if err == nil {
			err = r.addArchive(content, prefix)
		}
		if err == nil && prefix == "" {
			err = r.addDependencies(ctx, nil, "", prefix)
		}
		return err
	}
	f := folder{source: source, top: files.Real(source, at), prefix: prefix, rules: ignore.Empty()}
	if content, err := files.Read(source, filepath.Join(at, ignore.HelmIgnore)); err == nil {
		if f.rules, err = ignore.Parse(bytes.NewReader(manifest.DecodeText(content))); err != nil {
			r.written[prefix+ignore.HelmIgnore] = files.Original(source, filepath.Join(at, ignore.HelmIgnore))
			return r.refuse(prefix+ignore.HelmIgnore, err.Error())
		}
	}
	f.rules.AddDefaults()
	r.own = append(r.own, files.Original(source, filepath.Join(f.top, manifest.ChartFile)))
	if err := r.addFolder(ctx, f, f.top, ""); err != nil {
		return err
	}
	r.open = append(r.open, f.top)
	defer r.leave()
	return r.addDependencies(ctx, source, f.top, prefix)
}

func (r *reader) leave() { r.open = r.open[:len(r.open)-1] }

// folder is a chart that is not packed.
type folder struct {
	source      files.Source
	top, prefix string
	rules       *ignore.Rules
}

func (r *reader) addFolder(ctx context.Context, f folder, at, relative string) error {
	if slices.Contains(r.open, at) {
		return r.refuse(manifest.ChartFile, "the chart contains itself, through a link or a dependency: "+r.env.Display(at))
	}
	r.open = append(r.open, at)
	defer r.leave()
	entries, err := f.source.ReadDir(at)
	if err != nil {
		return r.unreadable(at, err)
	}
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		if entry.Name() == ".git" {
			continue
		}
		if err := r.addEntry(ctx, f, filepath.Join(at, entry.Name()), path.Join(relative, entry.Name()), entry); err != nil {
			return err
		}
	}
	return nil
}

func (r *reader) addEntry(ctx context.Context, f folder, at, relative string, entry fs.DirEntry) error {
	name := f.prefix + relative
	info, err := f.source.Stat(at)
	if err != nil {
		return r.unreadable(at, err)
	}
	if isOwn(name) {
		r.own = append(r.own, files.Original(f.source, at))
	}
	if f.rules.Ignore(relative, info) {
		return nil
	}
	if entry.Type()&fs.ModeSymlink != 0 {
		if at = files.Real(f.source, at); !r.mayFollow(f, at) {
			return stop{app.Unavailable(fmt.Sprintf("its %s is a link that leads out of the repository", name))}
		}
	}
	if info.IsDir() {
		if err := r.count(0); err != nil {
			return err
		}
		return r.addFolder(ctx, f, at, relative)
	}
	content, err := r.read(f.source, at)
	if err != nil {
		return err
	}
	r.written[name] = files.Original(f.source, at)
	if name == f.prefix+manifest.ChartFile {
		// A files.Tree has no original for a folder.
		r.own = append(r.own, filepath.Join(filepath.Dir(r.written[name]), "templates"))
	}
	return r.add(name, bytes.TrimPrefix(content, []byte("\uFEFF")))
}

// mayFollow keeps a chart from showing its templates a file that is not the repository's.
func (r *reader) mayFollow(f folder, target string) bool {
	root := r.env.Root(filepath.Join(f.top, manifest.ChartFile))
	if working := files.Real(f.source, "."); !r.isFetched(f.top) && !files.Exists(f.source, filepath.Join(root, ".git")) && files.Within(working, root) {
		root = working
	}
	relative, err := filepath.Rel(root, target)
	return err == nil && filepath.IsLocal(relative) && !slices.Contains(strings.Split(filepath.ToSlash(relative), "/"), ".git")
}

func (r *reader) isFetched(real string) bool {
	return r.env.Fetcher != nil && files.Within(r.env.Fetcher.Folder(), real)
}

func (r *reader) read(source files.Source, at string) ([]byte, error) {
	if info, err := source.Stat(at); err == nil && info.Size() > r.budget {
		return nil, r.count(info.Size())
	}
	content, err := files.Read(source, at)
	if err != nil {
		return nil, r.unreadable(at, err)
	}
	return content, nil
}

func (r *reader) unreadable(at string, err error) error {
	return r.refuse("", fmt.Sprintf("cannot read %s: %v", r.env.Display(at), files.Cause(err)))
}

// count charges one file or folder to the chart's limits.
func (r *reader) count(size int64) error {
	r.budget, r.entries = r.budget-size, r.entries+1
	if r.budget < 0 || r.entries > maxFiles {
		return r.pastLimit(fmt.Sprintf("the chart is too large: with its dependencies, it is past the limit of %d MiB or %d files", archive.MaxDecompressedChartSize>>20, maxFiles))
	}
	return nil
}

func (r *reader) pastLimit(message string) error {
	return r.refuseAt("", report.Finding{Severity: report.Error, Rule: manifest.RuleLimit, Message: message})
}

// add adds one file. An archive in charts/ is unpacked, so that one budget holds for all.
func (r *reader) add(name string, content []byte) error {
	inChart := nameInChart(name)
	if strings.Count(name[:len(name)-len(inChart)], "/") > 2*maxNesting {
		return r.pastLimit(fmt.Sprintf("subcharts are nested past the limit of %d levels", maxNesting))
	}
	if folder, base := path.Split(inChart); folder == "charts/" && path.Ext(base) == ".tgz" && strings.IndexAny(base, "_.") != 0 {
		return r.addArchive(content, name+".d/")
	}
	if err := r.count(int64(len(content))); err != nil {
		return err
	}
	switch inChart {
	case manifest.ChartFile, "Chart.lock", "requirements.yaml", "requirements.lock", valuesFile:
		content = manifest.DecodeText(content)
		if finding := checkLimits(content); finding != nil {
			return r.refuseAt(name, *finding)
		}
	}
	r.files = append(r.files, &archive.BufferedFile{Name: name, Data: content})
	return nil
}

func (r *reader) addArchive(content []byte, prefix string) error {
	members, err := archive.LoadArchiveFiles(bytes.NewReader(content))
	if err != nil {
		return r.refuse("", fmt.Sprintf("cannot unpack the chart%s: %v", strings.TrimSuffix(" "+strings.TrimSuffix(prefix, ".d/"), " "), err))
	}
	// All are charged first, since they stay in memory while those among them that are archives are unpacked.
	var size int64
	for _, member := range members {
		size += int64(len(member.Data))
	}
	if err := r.count(size); err != nil {
		return err
	}
	for _, member := range members {
		if path.Ext(member.Name) != ".tgz" {
			r.budget += int64(len(member.Data))
		}
		if err := r.add(prefix+member.Name, member.Data); err != nil {
			return err
		}
	}
	return nil
}
