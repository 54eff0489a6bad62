package testkit

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// FreeAddress is a port on loopback that nothing listens on. A closed connection keeps it in TIME_WAIT
// for a minute, so the system offers it to no other test, and Go can still listen on it.
func FreeAddress(t T) *net.TCPAddr {
	t.Helper()
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	client := Must(net.Dial("tcp", listener.Addr().String()))(t)
	Check(t, errors.Join(Must(listener.Accept())(t).Close(), client.Close(), listener.Close()))
	return listener.Addr().(*net.TCPAddr)
}

// NeedProgram skips a test if a program is not installed. With CRDKIT_TEST_ALL_TOOLS set, as in CI, the test fails instead.
func NeedProgram(t testing.TB, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil && os.Getenv("CRDKIT_TEST_ALL_TOOLS") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

// WriteFile also makes the folders on the way.
func WriteFile(t T, path, text string) {
	t.Helper()
	Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Check(t, os.WriteFile(path, []byte(text), 0o644))
}

// WriteTree writes files beneath a folder, by their slash-separated names. A text of "-> TARGET" makes
// a symbolic link, and skips the test on a system that does not allow one.
func WriteTree(t testing.TB, folder string, texts map[string]string) {
	t.Helper()
	for name, text := range texts {
		path := filepath.Join(folder, name)
		target, isLink := strings.CutPrefix(text, "-> ")
		if !isLink {
			WriteFile(t, path, text)
			continue
		}
		Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		if err := os.Symlink(target, path); err != nil {
			t.Skip(err)
		}
	}
}
