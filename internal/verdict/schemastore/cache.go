package schemastore

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"os"
	"path/filepath"

	"github.com/crdkit/crdkit/internal/system/atomicfile"
	"github.com/crdkit/crdkit/internal/workspace/fetch"
)

// diskCache keeps downloads between runs. An entry is a checksum line and a
// body, written atomically, so a damaged one is a miss and runs can share a
// folder. Every failure is a miss too: the cache only ever saves time.
type diskCache struct {
	// dir is empty if there is nowhere to keep anything.
	dir string
}

func newDiskCache(dir string) diskCache {
	if dir == "" {
		if base, err := os.UserCacheDir(); err == nil {
			dir = filepath.Join(base, "crdkit", "schemas")
		}
	}
	return diskCache{dir: dir}
}

func (c diskCache) read(u *url.URL) (body []byte, found bool) {
	if c.dir == "" {
		return nil, false
	}
	name := entryName(u)
	entry, err := os.ReadFile(filepath.Join(c.dir, name))
	sum, body, _ := bytes.Cut(entry, []byte("\n"))
	if err != nil || string(sum) != checksum(name, body) {
		return nil, false
	}
	return body, true
}

func (c diskCache) write(u *url.URL, body []byte) {
	if c.dir == "" || os.MkdirAll(c.dir, 0o755) != nil {
		return
	}
	name := entryName(u)
	entry := append([]byte(checksum(name, body)+"\n"), body...)
	_ = atomicfile.Write(filepath.Join(c.dir, name), 0o600, bytes.NewReader(entry))
}

// entryName ignores the user and password, which change with every CI job.
func entryName(u *url.URL) string {
	return checksum(fetch.RedactURL(u), []byte(u.RawQuery))
}

func checksum(name string, body []byte) string {
	hash := sha256.New()
	hash.Write([]byte(name + "\n"))
	hash.Write(body)
	return hex.EncodeToString(hash.Sum(nil))
}
