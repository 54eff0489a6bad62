package crdsource

import (
	"archive/zip"
	"bytes"
	"net/http"
	"slices"
	"testing"

	"github.com/crdkit/crdkit/internal/cli/config"
	. "github.com/crdkit/crdkit/internal/testkit"
	"github.com/crdkit/crdkit/internal/workspace/fetch/archive"
)

func served(t *testing.T, name string, content []byte, path ...string) config.Source {
	address := serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(content) })
	return config.Source{From: address + "/" + name, Version: "v1", Path: path}
}

func TestArchives(t *testing.T) {
	for name, pack := range map[string]func(*testing.T, ...member) []byte{"a.tar.gz": tarOf, "a.zip?token=secret": zipOf} {
		t.Run(name, func(t *testing.T) {
			archive := pack(t,
				member{name: "app-1/crds/b.yaml", content: "b"}, member{name: "./app-1/crds/a.yaml", content: "a"},
				member{name: "app-1/crds/link.yaml", content: "../other.yaml", isLink: true},
				member{name: "app-1/crds/README.md"}, member{name: "__MACOSX/._a.yaml"}, member{name: "app-1/other.yaml"})
			for _, path := range []string{"crds", "app-{bare}/crds", "*/crds/*.yaml"} {
				wantFiles(t, served(t, name, archive, path), Options{}, "crds/a.yaml=a", "crds/b.yaml=b")
			}
			wantFailure(t, served(t, name, archive, "config"), Options{}, "matches no")
			wantFailure(t, served(t, name, archive[:len(archive)-4]), Options{}, "reading the archive")
			wantFailure(t, served(t, name, pack(t, member{name: "a.yaml"}, member{name: "a.yaml"})), Options{}, "twice")
			for _, hostile := range []string{"../a.yaml", "/a.yaml", "a/../../a.yaml", `..\a.yaml`, "C:/a.yaml"} {
				wantFailure(t, served(t, name, pack(t, member{name: hostile})), Options{}, "leads outside")
			}
		})
	}
}

func TestArchiveLimits(t *testing.T) {
	claiming := func(size uint64) []byte {
		var content bytes.Buffer
		writer := zip.NewWriter(&content)
		Must(writer.CreateRaw(&zip.FileHeader{Name: "a.yaml", UncompressedSize64: size}))(t)
		Check(t, writer.Close())
		return content.Bytes()
	}
	wantFailure(t, served(t, "a.zip", claiming(archive.MaxBytes+1)), Options{}, archive.ErrTooLarge.Error())
	wantFailure(t, served(t, "a.zip", claiming(maxBytes+1)), Options{}, errTooLarge.Error())
	crowd := slices.Repeat([]member{{name: "a"}}, archive.MaxEntries+1)
	wantFailure(t, served(t, "a.zip", zipOf(t, crowd...)), Options{}, archive.ErrTooManyEntries.Error())
}
