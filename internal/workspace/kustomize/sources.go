package kustomize

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

var kustomizationNames = konfig.RecognizedKustomizationFileNames()

// sources parses each of a repository's files at most once, with positions. It
// is safe for concurrent use.
type sources struct {
	files sync.Map // of func() *source, by real path
}

// source is a YAML file, as far as it parses.
type source struct {
	path      string
	lines     []string
	documents []*yaml.Node
}

// file returns nil for one that cannot be read.
func (s *sources) file(path string) *source {
	load, _ := s.files.LoadOrStore(path, sync.OnceValue(func() *source {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return nil
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return nil
		}
		text = manifest.DecodeText(text)
		lines := strings.Split(string(text), "\n")
		return &source{path, lines, parseAll(text)}
	}))
	return load.(func() *source)()
}

func parseAll(text []byte) (documents []*yaml.Node) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if decoder.Decode(&document) != nil { // kustomize says what is wrong
			return documents
		}
		documents = append(documents, document.Content...)
	}
}

// top is the first document, or an empty one.
func (s *source) top() *yaml.Node {
	if len(s.documents) == 0 {
		return new(yaml.Node)
	}
	return s.documents[0]
}

// kustomization returns a folder's, or nil. Flux's kind of the same name is often
// kept under the same file name.
func (s *sources) kustomization(folder string) *source {
	for _, name := range kustomizationNames {
		if file := s.file(filepath.Join(folder, name)); file != nil {
			if version := text(file.top(), "apiVersion"); version == "" || strings.HasPrefix(version, "kustomize.config.k8s.io") {
				return file
			}
		}
	}
	return nil
}

// includes are the folders that a folder's kustomization builds on.
func (s *sources) includes(folder string) (folders []string) {
	k := s.kustomization(folder)
	if k == nil {
		return nil
	}
	for _, key := range []string{"resources", "bases", "components", "generators", "transformers", "validators"} {
		for _, entry := range items(value(k.top(), key)) {
			if included := realPath(filepath.Join(folder, entry.Value)); s.kustomization(included) != nil {
				folders = append(folders, included)
			}
		}
	}
	return folders
}

// roots picks the folders to build: those that none of the others includes, and
// one of each cycle, so that it is reported.
func (s *sources) roots(folders []string) []string {
	included, reached := map[string]bool{}, map[string]bool{}
	for _, folder := range folders {
		for _, other := range s.includes(folder) {
			included[other] = true
		}
	}
	var reach func(folder string)
	reach = func(folder string) {
		if !reached[folder] {
			reached[folder] = true
			for _, other := range s.includes(folder) {
				reach(other)
			}
		}
	}
	var roots []string
	for _, inCycle := range []bool{false, true} {
		for _, folder := range folders {
			if included[folder] != inCycle || reached[folder] {
				continue
			}
			// A component is a set of changes, and means nothing alone.
			if reach(folder); text(s.kustomization(folder).top(), "kind") != types.ComponentKind {
				roots = append(roots, folder)
			}
		}
	}
	return roots
}

// entry returns a map's key and value, or nils. Aliases and merge keys are followed.
func entry(node *yaml.Node, name string) (key, val *yaml.Node) {
	if node = resolved(node); node == nil || node.Kind != yaml.MappingNode {
		return nil, nil
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Value == name {
			return pair[0], resolved(pair[1])
		}
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if merged := resolved(pair[1]); pair[0].Tag == "!!merge" && merged.Line < node.Line {
			return entry(merged, name)
		}
	}
	return nil, nil
}

func value(node *yaml.Node, path ...string) *yaml.Node {
	for _, name := range path {
		_, node = entry(node, name)
	}
	return node
}

func text(node *yaml.Node, path ...string) string {
	if node = value(node, path...); node == nil {
		return ""
	}
	return node.Value
}

func items(node *yaml.Node) []*yaml.Node {
	if node = resolved(node); node == nil || node.Kind != yaml.SequenceNode {
		return nil
	}
	return node.Content
}

func resolved(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
