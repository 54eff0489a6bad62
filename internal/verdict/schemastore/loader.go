package schemastore

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"syscall"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/crdkit/crdkit/internal/workspace/fetch"
)

const maxSchemaBytes = 32 << 20

// errAbsent is a missing file or a 404.
var errAbsent = errors.New("not found")

// loader reads one schema and the documents that it refers to. It holds a
// context because the compiler's callback takes none.
type loader struct {
	ctx        context.Context
	downloader *downloader
	root       *url.URL
	downloads  []download
}

// Load reads the target of a $ref. A local schema may refer only to local
// files, and a downloaded one only to URLs.
func (l *loader) Load(reference string) (any, error) {
	target, err := url.Parse(reference)
	switch {
	case err != nil:
		return nil, err
	case isRemote(l.root) && !isRemote(target):
		return nil, errors.New("a downloaded schema may refer only to http and https URLs")
	case !isRemote(l.root) && (target.Scheme != "file" || target.Host != ""):
		return nil, errors.New("a local schema may refer only to local files")
	}
	if target.User == nil && target.Scheme == l.root.Scheme && target.Host == l.root.Host {
		target.User = l.root.User
	}
	return l.document(target)
}

func (l *loader) document(u *url.URL) (any, error) {
	body, err := l.read(u)
	if err != nil {
		return nil, err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(bytes.TrimPrefix(body, []byte("\uFEFF"))))
	if err != nil {
		return nil, fmt.Errorf("not JSON: %w", err)
	}
	return document, nil
}

func (l *loader) read(u *url.URL) ([]byte, error) {
	if !isRemote(u) {
		return readFile(u)
	}
	fetched, err := l.downloader.get(l.ctx, u)
	if err != nil {
		return nil, err
	}
	l.downloads = append(l.downloads, fetched)
	return fetched.body, nil
}

func readFile(u *url.URL) ([]byte, error) {
	path, err := jsonschema.FileLoader{}.ToFile(u.String())
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG) {
		return nil, errAbsent
	}
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return fetch.ReadAtMost(file, maxSchemaBytes)
}
