//go:build unix

package tempdir

import (
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	. "github.com/crdkit/crdkit/internal/testkit"
)

func wantEntries(t *testing.T, folder string, want ...string) {
	t.Helper()
	slices.Sort(want)
	if got := Must(filepath.Glob(filepath.Join(folder, "*")))(t); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

// abandon leaves a folder as a killed process does: the system closes its files.
func abandon(t *testing.T, d *Dir) {
	WriteFile(t, filepath.Join(d.Path, "etcd", "db"), "data")
	Check(t, d.lock.Close())
}

func TestNewRemovesOnlyAbandonedFolders(t *testing.T) {
	parent, elsewhere := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", parent)
	live := Must(New())(t)
	wantEntries(t, live.Path)
	abandon(t, Must(New())(t))
	Check(t, os.Mkdir(filepath.Join(parent, folderPrefix+"1"), 0o700)) // killed before it had a lock
	link, unrelated, precious := filepath.Join(parent, folderPrefix+"2"), filepath.Join(parent, folderPrefix+"notes"), filepath.Join(elsewhere, contentName)
	WriteFile(t, precious, "precious")
	Check(t, os.Symlink(elsewhere, link))
	Check(t, os.Mkdir(unrelated, 0o700))

	Check(t, Must(New())(t).Remove())
	wantEntries(t, parent, filepath.Dir(live.Path), link, unrelated)
	wantEntries(t, elsewhere, precious)
	Check(t, live.Remove())
	Check(t, live.Remove())
	wantEntries(t, parent, link, unrelated)
}

func TestAnotherUsersFolderStays(t *testing.T) {
	parent := t.TempDir()
	t.Setenv("TMPDIR", parent)
	theirs := Must(New())(t)
	abandon(t, theirs)
	if err := os.Chown(filepath.Dir(theirs.Path), os.Geteuid()+1, -1); err != nil {
		t.Skip("only root can give a folder away")
	}
	Check(t, Must(New())(t).Remove())
	wantEntries(t, theirs.Path, filepath.Join(theirs.Path, "etcd"))
}

func TestOnlyAbandonedFilesAreRemoved(t *testing.T) {
	folder := t.TempDir()
	live, unrelated := Must(NewFile(folder, 0o600))(t), filepath.Join(folder, filePrefix+"notes")
	Check(t, Must(NewFile(folder, 0o600))(t).Close())
	WriteFile(t, unrelated, "")
	RemoveAbandonedFiles(folder)
	wantEntries(t, folder, live.Name(), unrelated)
	Check(t, Release(live, os.Remove))
	wantEntries(t, folder, unrelated)
}

func TestConcurrentRunsKeepTheirOwn(t *testing.T) {
	parent := t.TempDir()
	t.Setenv("TMPDIR", parent)
	var runs sync.WaitGroup
	for range 8 {
		runs.Go(func() {
			t.Run("run", func(t *testing.T) {
				for range 100 {
					d, file := Must(New())(t), Must(NewFile(parent, 0o600))(t)
					RemoveAbandonedFiles(parent)
					if err := Release(file, func(path string) error { return os.Rename(path, filepath.Join(d.Path, "file")) }); err != nil {
						t.Error(err)
					}
					Check(t, d.Remove())
				}
			})
		})
	}
	runs.Wait()
	wantEntries(t, parent)
}
