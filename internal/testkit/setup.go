package testkit

import (
	"net"
	"os"
	"path/filepath"
)

// FreeAddress is a port on loopback that nothing listens on.
func FreeAddress(t T) *net.TCPAddr {
	t.Helper()
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	Check(t, listener.Close())
	return listener.Addr().(*net.TCPAddr)
}

// WriteFile also makes the folders on the way.
func WriteFile(t T, path, text string) {
	t.Helper()
	Check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	Check(t, os.WriteFile(path, []byte(text), 0o644))
}
