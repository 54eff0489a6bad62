package crdsource

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crdkit/crdkit/internal/cli/config"
	. "github.com/crdkit/crdkit/internal/testkit"
)

func write(t *testing.T, folder, name, content string) {
	t.Helper()
	WriteFile(t, filepath.Join(folder, name), content)
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

// wantFiles fetches, and compares with files given as NAME=CONTENT.
func wantFiles(t *testing.T, source config.Source, options Options, want ...string) Fetched {
	t.Helper()
	fetched, err := Fetch(t.Context(), source, options)
	var got []string
	for _, file := range fetched.Files {
		got = append(got, file.Name+"="+string(file.Content))
	}
	if err != nil || strings.Join(got, "|") != strings.Join(want, "|") {
		t.Errorf("%+v: got %q, %v; want %q", source, got, err, want)
	}
	return fetched
}

func wantFailure(t *testing.T, source config.Source, options Options, want string) {
	t.Helper()
	if _, err := Fetch(t.Context(), source, options); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
		t.Errorf("%+v: got error %v; want %q, and no secret", source, err, want)
	}
}

type member struct {
	name, content string
	isLink        bool
}

func tarOf(t *testing.T, members ...member) []byte {
	var archive bytes.Buffer
	zipper := gzip.NewWriter(&archive)
	writer := tar.NewWriter(zipper)
	// git archive starts with one.
	Check(t, writer.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": "commit"}}))
	for _, m := range members {
		if m.isLink {
			Check(t, writer.WriteHeader(&tar.Header{Name: m.name, Typeflag: tar.TypeSymlink, Linkname: m.content}))
			continue
		}
		Check(t, writer.WriteHeader(&tar.Header{Name: m.name, Mode: 0o644, Size: int64(len(m.content))}))
		Must(writer.Write([]byte(m.content)))(t)
	}
	Check(t, writer.Close())
	Check(t, zipper.Close())
	return archive.Bytes()
}

func zipOf(t *testing.T, members ...member) []byte {
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	for _, m := range members {
		header := &zip.FileHeader{Name: m.name}
		if m.isLink {
			header.SetMode(fs.ModeSymlink)
		}
		Must(Must(writer.CreateHeader(header))(t).Write([]byte(m.content)))(t)
	}
	Check(t, writer.Close())
	return archive.Bytes()
}
