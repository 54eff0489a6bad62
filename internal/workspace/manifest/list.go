package manifest

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/workspace/files"
)

// Options tune [List].
type Options struct {
	// Files is where paths are looked up. The default is the disk.
	Files files.Source
	// ByExtension takes from a folder only what kubectl would: .yaml, .yml and .json files.
	ByExtension bool
	// Stdin is read for the path "-".
	Stdin io.Reader
	// Exclude holds doublestar globs. One matches a path as reached, relative to its argument or absolute;
	// one with no slash matches any file or folder name. A matched folder excludes all beneath it.
	Exclude []string
}

// List finds the files of paths: in the order given, and a folder's in lexical order.
// Regular files are not opened yet; standard input and pipes are read to their end.
func List(ctx context.Context, paths []string, opts Options) ([]*File, error) {
	exclude, err := newExclusions(opts.Exclude)
	if err != nil {
		return nil, err
	}
	l := lister{Options: opts, source: files.OrDisk(opts.Files), exclude: exclude, listed: map[string]*File{}}
	if l.workingFolder, err = l.source.WorkingFolder(); err != nil {
		return nil, err
	}
	for _, argument := range paths {
		if err := l.addArgument(ctx, argument); err != nil {
			return nil, err
		}
	}
	l.skipLinkedDuplicates()
	return l.files, nil
}

type lister struct {
	Options
	source        files.Source
	exclude       exclusions
	workingFolder string
	files         []*File
	listed        map[string]*File // by absolute path, links not resolved
	followed      map[string]bool  // real paths of the folders that links in this argument led to
}

// visit is a file or folder on the walk.
type visit struct {
	path, relative string // as in File
	real           string // absolute, with links resolved
	linked         bool   // reached through a link inside the argument
}

func (p visit) child(name string) visit {
	return visit{path.Join(p.path, name), path.Join(p.relative, name), filepath.Join(p.real, name), p.linked}
}

func (l *lister) addArgument(ctx context.Context, argument string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if argument == "-" {
		if l.Stdin == nil {
			return errors.New("cannot read -: there is no standard input")
		}
		return l.addStream(ctx, "-", func() ([]byte, error) { return io.ReadAll(io.LimitReader(l.Stdin, MaxFileBytes+1)) })
	}
	absolute := files.Abs(l.source, argument)
	info, err := l.source.Stat(absolute)
	if err != nil {
		return cannotRead(argument, err)
	}
	at := visit{path: filepath.ToSlash(filepath.Clean(argument)), relative: "."}
	if !info.IsDir() {
		at.relative = path.Base(at.path)
	}
	if reason := l.exclude.matchArgument(at.path, filepath.ToSlash(l.absolute(at.path))); reason != "" {
		at.real = files.Real(l.source, absolute)
		skipped := l.skip(at, reason)
		skipped.Excluded, skipped.named = true, true
		return nil
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return l.addStream(ctx, at.path, func() ([]byte, error) { return files.ReadHead(l.source, absolute, 0, MaxFileBytes+1) })
	}
	if at.real, err = l.source.Resolve(absolute); err != nil {
		if info.IsDir() {
			return cannotRead(argument, err)
		}
		at.real = absolute // /dev/stdin can stand for a file that no longer has a name
	}
	switch {
	case !info.IsDir():
		l.add(&File{Path: at.path, Relative: at.relative, Size: info.Size(), Real: at.real, Folder: files.Real(l.source, filepath.Dir(absolute)), source: l.source, named: true})
	case filepath.Base(at.real) == "templates" && files.Exists(l.source, filepath.Join(filepath.Dir(at.real), ChartFile)):
		l.skip(at, skipChart)
	default:
		l.followed = map[string]bool{}
		return l.walk(ctx, at, at.real)
	}
	return nil
}

// addStream buffers what can be read only once. A read cannot be interrupted, so cancelling abandons it.
func (l *lister) addStream(ctx context.Context, name string, read func() ([]byte, error)) error {
	if l.listed[l.absolute(name)] != nil {
		return nil
	}
	file := &File{Path: name, Relative: path.Base(name), named: true}
	done := make(chan error, 1)
	go func() {
		var err error
		file.buffered, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return ctx.Err()
	case err := <-done:
		if err != nil {
			return cannotRead(name, err)
		}
	}
	file.Size = int64(len(file.buffered))
	l.add(file)
	return nil
}

func (l *lister) walk(ctx context.Context, folder visit, root string) error {
	entries, err := l.source.ReadDir(folder.real)
	if err != nil && folder.relative == "." {
		return cannotRead(folder.path, err)
	} else if err != nil {
		l.skip(folder, whyUnreadable(err)).unreadable = true
		return nil
	}
	inChart := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ChartFile })
	for _, entry := range entries {
		if err := ctx.Err(); err != nil {
			return err
		}
		name := entry.Name()
		if name == ".git" {
			continue
		}
		at := folder.child(name)
		if reason := l.exclude.match(at.path, at.relative, filepath.ToSlash(l.absolute(at.path))); reason != "" {
			l.skip(at, reason).Excluded = true
		} else if inChart && slices.Contains(chartsOwnNames, name) {
			l.skip(at, skipChart)
		} else if err := l.addEntry(ctx, at, entry, root); err != nil {
			return err
		}
	}
	return nil
}

func (l *lister) addEntry(ctx context.Context, at visit, entry fs.DirEntry, root string) error {
	isLink, parent := entry.Type()&fs.ModeSymlink != 0, filepath.Dir(at.real)
	if isLink {
		target, err := l.source.Resolve(at.real)
		if err != nil {
			l.skip(at, "a symbolic link that leads nowhere")
			return nil
		}
		at.real, at.linked = target, true
	}
	info, err := l.source.Stat(at.real)
	switch {
	case err != nil:
		l.skip(at, whyUnreadable(err)).unreadable = entry.IsDir() || hasManifestExtension(at.path)
	case leftover().MatchString(entry.Name()):
		l.skip(at, skipLeftover)
	case l.ByExtension && !info.IsDir() && !slices.Contains(manifestExtensions, path.Ext(at.path)) && entry.Name() != "Kustomization":
		l.skip(at, "not a .yaml, .yml or .json file")
	case info.Mode().IsRegular():
		l.add(&File{Path: at.path, Relative: at.relative, Size: info.Size(), Real: at.real, Folder: parent, source: l.source, linked: at.linked})
	case !info.IsDir():
		l.skip(at, "not a regular file")
	case strings.HasPrefix(entry.Name(), "."):
		l.skip(at, skipHidden)
	case !isLink:
		return l.walk(ctx, at, root)
	case files.Within(at.real, parent) || files.Within(at.real, root):
		l.skip(at, "a symbolic link to a folder that holds it")
	case l.followed[at.real]:
		l.skip(at, "a symbolic link to a folder that is already read")
	default:
		l.followed[at.real] = true
		return l.walk(ctx, at, root)
	}
	return nil
}

func (l *lister) skip(at visit, reason string) *File {
	file := &File{Path: at.path, Relative: at.relative, Real: at.real, Skip: reason}
	l.add(file)
	return file
}

// add lists a path once, where it was first reached. Naming it later still has it judged.
func (l *lister) add(file *File) {
	key := l.absolute(file.Path)
	if earlier := l.listed[key]; earlier == nil {
		l.listed[key] = file
		l.files = append(l.files, file)
	} else if file.named && !earlier.named {
		file.Path, file.Relative = earlier.Path, earlier.Relative
		*earlier = *file
	}
}

func (l *lister) absolute(name string) string {
	if name == "-" || filepath.IsAbs(name) {
		return filepath.FromSlash(name)
	}
	return filepath.Join(l.workingFolder, name)
}

// skipLinkedDuplicates leaves one entry to be read of those that links make the same file:
// a named one if there is any, or else the file under its own name.
func (l *lister) skipLinkedDuplicates() {
	chosen := map[string]*File{}
	for _, file := range l.files {
		rival := chosen[file.Real]
		if file.Skip == "" && (rival == nil || !rival.named && (file.named || rival.linked && !file.linked)) {
			chosen[file.Real] = file
		}
	}
	for _, file := range l.files {
		if first := chosen[file.Real]; file.Real != "" && file.Skip == "" && first != file {
			file.Skip = skipLinkedDuplicate + first.Path
		}
	}
}
