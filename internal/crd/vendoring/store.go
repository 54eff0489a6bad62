package vendoring

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/system/atomicfile"
	"github.com/crdkit/crdkit/internal/system/tempdir"
	"github.com/crdkit/crdkit/internal/text/lazyregexp"
)

const schemasFolder = "schemas"

// The names that the first release gave its temporary files, which it did not lock.
var (
	oldTemporaryCRD    = lazyregexp.New(`\.yaml\.[A-Z2-7]{26}$`)
	oldTemporaryConfig = lazyregexp.New(`^\.crdkit\.(yaml|lock)-\d{9,10}$`)
)

// store replaces a source's files. Everything that can fail on a full disk comes
// first. The renames that follow are quick, so they ignore ctx.
// If it is killed at any point, storing the source again repairs the project.
func (p *Project) store(ctx context.Context, name string, source config.Source, fetched snapshot) error {
	if err := p.checkOwnership(name, fetched.crds); err != nil {
		return err
	}
	schemas, err := atomicfile.OpenFolder(p.config.Path(schemasFolder))
	if err != nil {
		return err
	}
	defer func() { _ = schemas.Close() }()
	p.removeLeftovers(schemas.Root())

	pinned := config.Pin{Version: source.Version, Commit: fetched.Commit, Files: map[string]string{}}
	var staged []*atomicfile.Staged
	for file, content := range fetched.crds {
		pinned.Files[file] = digest(content)
		next, err := schemas.Stage(ctx, withinSchemas(file), content)
		if err != nil {
			return err
		}
		defer next.Discard()
		staged = append(staged, next)
	}
	if info, err := schemas.Root().Lstat(".gitattributes"); errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		if err := schemas.Write(ctx, ".gitattributes", []byte("# Digests are of exact bytes.\n*/crds/*.yaml -text\n")); err != nil {
			return err
		}
	}
	if err := p.claimNewFiles(name, pinned); err != nil {
		return err
	}
	for _, next := range staged {
		if err := next.Commit(); err != nil {
			return err
		}
	}
	for file := range p.lock.Sources[name].Files {
		if _, stays := fetched.crds[file]; !stays && !atomicfile.IsStream(p.config.Path(file)) {
			if err := schemas.Root().Remove(withinSchemas(file)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	p.lock.Sources[name] = pinned
	// A source that was taken out of crdkit.yaml leaves the lock with the next write.
	maps.DeleteFunc(p.lock.Sources, func(other string, _ config.Pin) bool { return other != name && !p.has(other) })
	return errors.Join(writeLock(p.lock, p.config.Path(config.LockName)), p.config.SaveSource(name, source))
}

func withinSchemas(file string) string { return strings.TrimPrefix(file, schemasFolder+"/") }

// claimNewFiles adds a source's new files to the lock before they appear.
// Otherwise the run after a kill would mistake them for the user's own.
func (p *Project) claimNewFiles(name string, next config.Pin) error {
	current := p.lock.Sources[name]
	claimed := config.Pin{Version: current.Version, Commit: current.Commit, Files: maps.Clone(next.Files)}
	maps.Copy(claimed.Files, current.Files)
	if len(claimed.Files) == len(current.Files) {
		return nil
	}
	interim := config.Lock{Version: p.lock.Version, Sources: maps.Clone(p.lock.Sources)}
	interim.Sources[name] = claimed
	return writeLock(interim, p.config.Path(config.LockName))
}

// removeLeftovers removes the temporary files of killed runs, for every source.
// Verify reports any that stay.
func (p *Project) removeLeftovers(schemas *os.Root) {
	folders, _ := fs.Glob(schemas.FS(), "*/crds") // only a bad pattern fails
	for _, folder := range folders {
		if _, err := schemas.Stat(folder); err == nil { // else it is a link that leads out
			folder = p.config.Path(path.Join(schemasFolder, folder))
			tempdir.RemoveAbandonedFiles(folder)
			removeMatching(folder, oldTemporaryCRD())
		}
	}
	removeMatching(p.config.Path("."), oldTemporaryConfig())
}

func removeMatching(folder string, name *regexp.Regexp) {
	entries, _ := os.ReadDir(folder)
	for _, entry := range entries {
		if entry.Type().IsRegular() && name.MatchString(entry.Name()) {
			_ = os.Remove(path.Join(folder, entry.Name()))
		}
	}
}

// checkOwnership refuses to overwrite another source's file, or the user's own.
func (p *Project) checkOwnership(name string, files tree) error {
	for _, file := range slices.Sorted(maps.Keys(files)) {
		owner := p.lock.Owner(file)
		if owner != name && p.has(owner) {
			return fmt.Errorf("%s belongs to the source %s; leave its group out with --group", file, owner)
		}
		content, err := p.read(file)
		if errors.Is(err, errNotRegular) {
			return fmt.Errorf("%w; move it away first", err)
		}
		if owner == "" && err == nil && !bytes.Equal(content, files[file]) {
			return fmt.Errorf("%s exists and was not vendored; move it away first", file)
		}
	}
	return nil
}
