package manifest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Options tune [List].
type Options struct {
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
	l := lister{stdin: opts.Stdin, exclude: exclude, listed: map[string]*File{}}
	if l.workingFolder, err = os.Getwd(); err != nil {
		return nil, err
	}
	for _, argument := range paths {
		if err := l.addArgument(ctx, argument); err != nil {
			return nil, err
		}
	}
	l.skipSecondNames()
	return l.files, nil
}

type lister struct {
	stdin         io.Reader
	exclude       exclusions
	workingFolder string
	files         []*File
	listed        map[string]*File // by absolute path, links not resolved
	followed      map[string]bool  // real paths of the folders that links in this argument led to
}

// place is a file or folder on the walk.
type place struct {
	path, relative string // as in File
	real           string // absolute, with links resolved
	linked         bool   // reached through a link inside the argument
}

func (p place) child(name string) place {
	return place{path.Join(p.path, name), path.Join(p.relative, name), filepath.Join(p.real, name), p.linked}
}

func (l *lister) addArgument(ctx context.Context, argument string) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if argument == "-" {
		if l.stdin == nil {
			return errors.New("cannot read -: there is no standard input")
		}
		return l.addStream(ctx, "-", func() ([]byte, error) { return readLimited(l.stdin, 0, MaxFileBytes+1) })
	}
	info, err := os.Stat(argument)
	if err != nil {
		return cannotRead(argument, err)
	}
	at := place{path: filepath.ToSlash(filepath.Clean(argument)), relative: "."}
	if !info.IsDir() {
		at.relative = path.Base(at.path)
	}
	if reason := l.exclude.matchArgument(at.path, filepath.ToSlash(l.absolute(at.path))); reason != "" {
		l.leaveOut(at, reason)
		return nil
	}
	if !info.IsDir() && !info.Mode().IsRegular() {
		return l.addStream(ctx, at.path, func() ([]byte, error) { return readFile(argument, MaxFileBytes+1) })
	}
	if at.real, err = l.resolve(argument); err != nil {
		if info.IsDir() {
			return cannotRead(argument, err)
		}
		at.real = argument // /dev/stdin can stand for a file that no longer has a name
	}
	switch {
	case !info.IsDir():
		l.add(&File{Path: at.path, Relative: at.relative, Size: info.Size(), real: at.real, named: true})
	case filepath.Base(at.real) == "templates" && isChart(filepath.Dir(at.real)):
		l.skip(at, skipChart)
	default:
		l.followed = map[string]bool{}
		return l.walk(ctx, at, at.real)
	}
	return nil
}

func (l *lister) resolve(name string) (string, error) {
	if !filepath.IsAbs(name) {
		// Not filepath.Join, which would take ".." against a link's name instead of its target.
		name = l.workingFolder + string(filepath.Separator) + name
	}
	return filepath.EvalSymlinks(name)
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

func (l *lister) walk(ctx context.Context, folder place, root string) error {
	entries, err := os.ReadDir(folder.real)
	if err != nil {
		return cannotRead(folder.path, err)
	}
	inChart := slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == chartFile })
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
			l.leaveOut(at, reason)
		} else if inChart && slices.Contains(chartsOwnNames, name) {
			l.skip(at, skipChart)
		} else if err := l.addEntry(ctx, at, entry, root); err != nil {
			return err
		}
	}
	return nil
}

func (l *lister) addEntry(ctx context.Context, at place, entry fs.DirEntry, root string) error {
	isLink, parent := entry.Type()&fs.ModeSymlink != 0, filepath.Dir(at.real)
	if isLink {
		target, err := filepath.EvalSymlinks(at.real)
		if err != nil {
			l.skip(at, "a symbolic link that leads nowhere")
			return nil
		}
		at.real, at.linked = target, true
	}
	info, err := os.Stat(at.real)
	switch {
	case err != nil:
		return cannotRead(at.path, err)
	case info.Mode().IsRegular():
		l.add(&File{Path: at.path, Relative: at.relative, Size: info.Size(), real: at.real, linked: at.linked})
	case !info.IsDir():
		l.skip(at, "not a regular file")
	case strings.HasPrefix(entry.Name(), "."):
		l.skip(at, "a hidden folder")
	case !isLink:
		return l.walk(ctx, at, root)
	case encloses(at.real, parent) || encloses(at.real, root):
		l.skip(at, "a symbolic link to a folder that holds it")
	case l.followed[at.real]:
		l.skip(at, "a symbolic link to a folder that is already read")
	default:
		l.followed[at.real] = true
		return l.walk(ctx, at, root)
	}
	return nil
}

func (l *lister) skip(at place, reason string) {
	l.add(&File{Path: at.path, Relative: at.relative, Skip: reason})
}

func (l *lister) leaveOut(at place, reason string) {
	l.add(&File{Path: at.path, Relative: at.relative, Skip: reason, Excluded: true})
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

// skipSecondNames leaves one entry to be read of those that links make the same file:
// a named one if there is any, or else the file under its own name.
func (l *lister) skipSecondNames() {
	chosen := map[string]*File{}
	for _, file := range l.files {
		rival := chosen[file.real]
		if rival == nil || !rival.named && (file.named || rival.linked && !file.linked) {
			chosen[file.real] = file
		}
	}
	for _, file := range l.files {
		if first := chosen[file.real]; file.real != "" && first != file {
			file.Skip = "the same file as " + first.Path
		}
	}
}

func encloses(folder, inner string) bool {
	relative, err := filepath.Rel(folder, inner)
	return err == nil && filepath.IsLocal(relative)
}

func isChart(folder string) bool {
	_, err := os.Stat(filepath.Join(folder, chartFile))
	return err == nil
}

// cannotRead names the path as the user knows it, in place of the system call and the resolved path.
func cannotRead(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot read %s: %w", name, err)
}
