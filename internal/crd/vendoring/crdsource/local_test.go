package crdsource

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/crdkit/crdkit/internal/cli/config"
	. "github.com/crdkit/crdkit/internal/testkit"
)

func TestLocal(t *testing.T) {
	here := Options{Folder: t.TempDir()}
	for _, name := range []string{"1.0/b.yml", "1.0/a/c.json", "1.0/notes.txt", "1.0/a/.git/d.yaml", "outside.yaml"} {
		write(t, here.Folder, name, "x")
	}
	Check(t, os.Symlink("../outside.yaml", filepath.Join(here.Folder, "1.0/link.yaml")))

	wantFiles(t, config.Source{From: "{bare}", Version: "v1.0"}, here, "a/c.json=x", "b.yml=x")
	wantFiles(t, config.Source{From: "1.0", Path: config.List{"./a/", "**/*.json"}}, here, "a/c.json=x")
	wantFiles(t, config.Source{From: "1.0/notes.txt"}, here, "notes.txt=x")
	wantFailure(t, config.Source{From: "1.0", Path: config.List{"a", "typo"}}, here, `path "typo" matches no`)
	wantFailure(t, config.Source{From: "outside.yaml", Path: config.List{"a"}}, here, "single file")
	wantFailure(t, config.Source{From: "{version}"}, here, "has no version")
}
