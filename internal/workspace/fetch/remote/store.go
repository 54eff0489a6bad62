package remote

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/crdkit/crdkit/internal/system/tempdir"
)

// store is the folder of copies, each named by its digest. All that is in it came by a rename,
// so it is whole, and runs that share it need no lock.
type store struct{ folder string }

// unfinished is where copies are made. It is in the store, since a rename cannot leave its file system.
const unfinished = "tmp"

func openStore(folder string) (_ store, err error) {
	if folder, err = filepath.Abs(folder); err != nil {
		return store{}, err
	}
	// Copies may come from private repositories.
	if err := os.MkdirAll(filepath.Join(folder, unfinished), 0o700); err != nil {
		return store{}, err
	}
	folder, err = filepath.EvalSymlinks(folder)
	return store{folder}, err
}

func digestOf(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}

func chartPath(digest string) string    { return "charts/" + digest + ".tgz" }
func filePath(digest string) string     { return "files/" + digest }
func artifactPath(digest string) string { return "artifacts/" + digest }
func commitPath(commit string) string   { return "commits/" + commit }
func pinPath(s Source) string {
	return "pins/" + digestOf(fmt.Appendf(nil, "%q", []string{string(s.Kind), s.URL, s.Name, s.Version, s.Ref, s.MediaType}))
}

func (s store) path(name string) string { return filepath.Join(s.folder, filepath.FromSlash(name)) }

func (s store) has(name string) bool {
	_, err := os.Stat(s.path(name))
	return err == nil
}

// add has write make a file or folder elsewhere, and then moves it into place.
func (s store) add(name string, write func(path string) error) (err error) {
	if err := errors.Join(os.MkdirAll(s.path(unfinished), 0o700), os.MkdirAll(filepath.Dir(s.path(name)), 0o700)); err != nil {
		return err
	}
	scratch, err := tempdir.NewIn(s.path(unfinished))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, scratch.Remove()) }()
	made := filepath.Join(scratch.Path, "copy")
	if err := write(made); err != nil {
		return err
	}
	// Another run may have been quicker.
	if err := os.Rename(made, s.path(name)); err != nil && !s.has(name) {
		return err
	}
	return nil
}

func (s store) addFile(name string, content []byte) error {
	return s.add(name, func(path string) error { return os.WriteFile(path, content, 0o600) })
}

func (s store) addFolder(name string, fill func(folder string) error) error {
	return s.add(name, func(path string) error {
		if err := os.Mkdir(path, 0o700); err != nil {
			return err
		}
		return fill(path)
	})
}

func (s store) writePin(source Source, f found) error {
	content, err := json.Marshal(f)
	if err != nil {
		return err
	}
	return s.addFile(pinPath(source), content)
}

// readPin returns what a pinned Source came to in an earlier run, if the copy is still here.
func (s store) readPin(source Source) (f found, ok bool) {
	content, err := os.ReadFile(s.path(pinPath(source)))
	return f, err == nil && json.Unmarshal(content, &f) == nil && filepath.IsLocal(f.Path) && s.has(f.Path)
}
