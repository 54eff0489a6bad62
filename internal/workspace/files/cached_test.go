package files

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/crdkit/crdkit/internal/testkit/seeded"
)

func TestCachedAnswersAsTheDiskDoes(t *testing.T) {
	root := t.TempDir()
	names := []string{"a", "b", "a/a", "a/b", "b/a", "a/../b", "a/."}
	describe := func(source Source, name string) string {
		content, readErr := Read(source, name)
		entries, listErr := source.ReadDir(name)
		real, resolveErr := source.Resolve(name)
		return fmt.Sprintln(string(content), readErr, entries, listErr, real, resolveErr, IsFolder(source, name))
	}
	rapid.Check(t, func(t *rapid.T) {
		name := filepath.Join(root, rapid.SampledFrom(names).Draw(t, "name"))
		// A change that fails leaves the files as they are, which is a case too.
		switch rapid.IntRange(0, 4).Draw(t, "change") {
		case 0:
			_ = os.RemoveAll(name)
		case 1:
			_ = os.Mkdir(name, 0o700)
		case 2:
			_ = os.Symlink(rapid.SampledFrom([]string{"a", "b"}).Draw(t, "target"), name)
		default:
			_ = os.WriteFile(name, []byte{rapid.Byte().Draw(t, "content")}, 0o600)
		}
		cached := Cached(Disk)
		for _, name := range names {
			if got, want := describe(cached, root+"/"+name), describe(Disk, root+"/"+name); got != want {
				t.Fatalf("%s: got %s, want %s", name, got, want)
			}
		}
	})
}
