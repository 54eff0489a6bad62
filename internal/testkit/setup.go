package testkit

import (
	"net"
	"os"
	"path/filepath"
)

// FreeAddress is a port on loopback that nothing listens on.
func FreeAddress() *net.TCPAddr {
	listener := Must(net.Listen("tcp", "127.0.0.1:0"))
	Check(listener.Close())
	return listener.Addr().(*net.TCPAddr)
}

// WriteFile also makes the folders on the way.
func WriteFile(path, text string) {
	Check(os.MkdirAll(filepath.Dir(path), 0o755))
	Check(os.WriteFile(path, []byte(text), 0o644))
}
