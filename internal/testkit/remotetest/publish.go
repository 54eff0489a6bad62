package remotetest

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	helmregistry "helm.sh/helm/v4/pkg/registry"
	"sigs.k8s.io/yaml"
)

// fluxLayer is the media type of what flux push artifact makes.
const fluxLayer = "application/vnd.cncf.flux.content.v1.tar+gzip"

// Archive returns a gzipped tar of files, with prefix before each name.
func Archive(prefix string, files Files) ([]byte, error) {
	var archive bytes.Buffer
	zipper := gzip.NewWriter(&archive)
	writer := tar.NewWriter(zipper)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header, content := &tar.Header{Name: prefix + name, Mode: 0o644, Size: int64(len(files[name]))}, files[name]
		if target, isLink := strings.CutPrefix(content, Link); isLink {
			header.Typeflag, header.Linkname, header.Size, content = tar.TypeSymlink, target, 0, ""
		}
		if err := writer.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := writer.Write([]byte(content)); err != nil {
			return nil, err
		}
	}
	err := errors.Join(writer.Close(), zipper.Close())
	return archive.Bytes(), err
}

// AddChart publishes a chart, whose files include Chart.yaml, both in Charts and in Registry+"/charts".
func (s *Server) AddChart(files Files) error {
	var metadata map[string]any
	if err := yaml.Unmarshal([]byte(files["Chart.yaml"]), &metadata); err != nil || metadata == nil {
		return errors.Join(errors.New("the chart needs a Chart.yaml"), err)
	}
	name, version := fmt.Sprint(metadata["name"]), fmt.Sprint(metadata["version"])
	archive, err := Archive(name+"/", files)
	if err != nil {
		return err
	}
	config, err := json.Marshal(metadata)
	if err != nil {
		return err
	}
	if _, err := s.Push("charts/"+name, strings.ReplaceAll(version, "+", "_"),
		Blob{helmregistry.ConfigMediaType, config}, Blob{helmregistry.ChartLayerMediaType, archive}); err != nil {
		return err
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	file := name + "-" + version + ".tgz"
	metadata["urls"], metadata["digest"] = []string{file}, fmt.Sprintf("%x", sha256.Sum256(archive))
	s.index[name], s.files["/charts/"+file] = append(s.index[name], metadata), archive
	s.files["/charts/index.yaml"], err = yaml.Marshal(map[string]any{"apiVersion": "v1", "entries": s.index})
	return err
}

// AddArtifact publishes files at Registry+"/"+name, as Flux does. It returns the manifest's digest.
func (s *Server) AddArtifact(name, tag string, files Files) (string, error) {
	archive, err := Archive("", files)
	if err != nil {
		return "", err
	}
	return s.Push(name, tag, Blob{"application/vnd.cncf.flux.config.v1+json", []byte("{}")}, Blob{fluxLayer, archive})
}

// Blob is the config or a layer of an artifact.
type Blob struct {
	MediaType string
	Content   []byte
}

// Push publishes any artifact, and returns its manifest's digest.
func (s *Server) Push(name, tag string, config Blob, layers ...Blob) (string, error) {
	var descriptors []ocispec.Descriptor
	for _, blob := range append([]Blob{config}, layers...) {
		sum := digest.FromBytes(blob.Content)
		descriptors = append(descriptors, ocispec.Descriptor{MediaType: blob.MediaType, Digest: sum, Size: int64(len(blob.Content))})
		if err := s.send(http.MethodPost, name+"/blobs/uploads/?digest="+sum.String(), blob); err != nil {
			return "", err
		}
	}
	manifest, err := json.Marshal(ocispec.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageManifest, Config: descriptors[0], Layers: descriptors[1:],
	})
	if err != nil {
		return "", err
	}
	return digest.FromBytes(manifest).String(), s.send(http.MethodPut, name+"/manifests/"+tag, Blob{ocispec.MediaTypeImageManifest, manifest})
}

func (s *Server) send(method, path string, blob Blob) error {
	request, response := httptest.NewRequest(method, s.URL+"/v2/"+path, bytes.NewReader(blob.Content)), httptest.NewRecorder()
	request.Header.Set("Content-Type", blob.MediaType)
	if s.registry.ServeHTTP(response, request); response.Code != http.StatusCreated {
		return fmt.Errorf("%s %s: %d %s", method, path, response.Code, response.Body)
	}
	return nil
}
