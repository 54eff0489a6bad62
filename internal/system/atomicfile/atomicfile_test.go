//go:build unix

package atomicfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	. "github.com/crdkit/crdkit/internal/testkit"
)

func write(path, text string) error { return Write(path, 0o640, strings.NewReader(text)) }

func wantText(t *testing.T, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); err != nil || string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", path, got, err, want)
	}
}

func wantType(t *testing.T, path string, want fs.FileMode) {
	t.Helper()
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != want {
		t.Errorf("%s is %v, %v; want %v", path, info, err, want)
	}
}

func wantFiles(t *testing.T, pattern string, want ...string) {
	t.Helper()
	if got := Must(filepath.Glob(pattern))(t); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestFailureLeavesTheOldFile(t *testing.T) {
	t.Chdir(t.TempDir())
	name := strings.Repeat("n", 255)
	Check(t, write(name, "old"))
	if mode := Must(os.Stat(name))(t).Mode(); mode != 0o640 {
		t.Errorf("got mode %v", mode)
	}
	broken := errors.New("broken")
	if err := Write(name, 0o600, io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken))); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	wantText(t, name, "old")
	wantFiles(t, "*", name)
}

func TestLinksAreFollowed(t *testing.T) {
	t.Chdir(t.TempDir())
	Check(t, os.MkdirAll("deep/er", 0o755))
	Check(t, os.Symlink("deep/er", "short"))
	Check(t, os.Symlink("short/../file", "second"))
	Check(t, os.Symlink(Must(filepath.Abs("second"))(t), "first"))
	for _, text := range []string{"through a dangling link", "over a file"} {
		Check(t, write("first", text))
		wantText(t, "deep/file", text)
	}
	Check(t, Remove("first"))
	wantFiles(t, "deep/*", "deep/er")
	wantType(t, "first", fs.ModeSymlink)
	wantType(t, "second", fs.ModeSymlink)
}

func TestBadTargetsAreRefused(t *testing.T) {
	t.Chdir(t.TempDir())
	Check(t, os.Mkdir("folder", 0o755))
	Check(t, os.Symlink("loop", "loop"))
	Check(t, os.Symlink("missing/file", "lost"))
	for _, path := range []string{"folder", "loop", "lost", "missing/"} {
		if err := write(path, "text"); err == nil || !strings.Contains(err.Error(), path) {
			t.Errorf("writing %s: got %v", path, err)
		}
		if Remove(path) == nil {
			t.Errorf("%s was removed", path)
		}
	}
	wantFiles(t, "*", "folder", "loop", "lost")
}

func TestFIFOIsWrittenTo(t *testing.T) {
	t.Chdir(t.TempDir())
	Check(t, syscall.Mkfifo("fifo", 0o600))
	Check(t, os.Symlink("fifo", "link"))
	for _, path := range []string{"fifo", "link"} {
		written := make(chan error)
		go func() { written <- write(path, "text") }()
		wantText(t, "fifo", "text")
		Check(t, <-written)
		Check(t, Remove(path))
		wantType(t, "fifo", fs.ModeNamedPipe)
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := WriteContext(ctx, Must(filepath.Abs("fifo"))(t), 0o600, strings.NewReader("")); !errors.Is(err, context.Canceled) {
		t.Errorf("with no reader: got %v", err)
	}
	wantText(t, "fifo", "") // lets the abandoned write end
}

func TestOpenDescriptorIsAppendedTo(t *testing.T) {
	t.Chdir(t.TempDir())
	WriteFile(t, "log", "before\n")
	log := Must(os.OpenFile("log", os.O_WRONLY|os.O_APPEND, 0))(t)
	path := fmt.Sprint("/dev/fd/", log.Fd())
	Check(t, write(path, "text"))
	Check(t, Remove(path))
	Check(t, log.Close())
	wantText(t, "log", "before\ntext")
}

func TestKilledWriteIsCleanedUp(t *testing.T) {
	t.Chdir(t.TempDir())
	Check(t, Must(stage("killed", 0o600, strings.NewReader("half")))(t).file.Close())
	live := Must(stage("live", 0o600, strings.NewReader("whole")))(t)
	Check(t, write("next", ""))
	Check(t, live.Commit())
	wantFiles(t, "*", "live", "next")
}

func TestFolderFollowsOnlyLinksWithinIt(t *testing.T) {
	t.Chdir(t.TempDir())
	folder := Must(OpenFolder("out"))(t)
	defer func() { Check(t, folder.Close()) }()
	WriteFile(t, "precious", "precious")
	for name, to := range map[string]string{"inside": "real", "outside": "../precious", "dangling": "../new", "up": ".."} {
		Check(t, os.Symlink(to, "out/"+name))
	}
	Check(t, folder.Write(t.Context(), "inside", []byte("text")))
	wantText(t, "out/real", "text")
	for _, name := range []string{"outside", "dangling", "up/new", "../new"} {
		if folder.Write(t.Context(), name, nil) == nil {
			t.Errorf("%s was written", name)
		}
	}
	wantText(t, "precious", "precious")
	wantFiles(t, "*", "out", "precious")
}
