package kustomize

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/crdkit/crdkit/internal/text/yamltext"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// guardedFiles is the disk as one build sees it. Kustomize learns of a remote base
// or a plugin only by reading a file, so refusing that file keeps it from either.
type guardedFiles struct {
	filesys.FileSystem
	build *Build
	// refusal is kept here, because kustomize swallows some errors and flattens the others.
	refusal error
}

func newGuardedFiles(b *Build) *guardedFiles {
	return &guardedFiles{FileSystem: filesys.MakeFsOnDisk(), build: b}
}

// needsMore is a build that only the kustomize command can make.
type needsMore struct {
	what string
	// flags are those that the command needs for it.
	flags string
}

func (n *needsMore) Error() string { return "it uses " + n.what }

func (g *guardedFiles) ReadFile(path string) ([]byte, error) {
	b := g.build
	isKustomization := slices.Contains(kustomizationNames, filepath.Base(path))
	isTop := isKustomization && filepath.Dir(path) == b.folder
	if isTop && b.sources.kustomization(b.folder) == nil && filepath.Base(path) == "Kustomization" {
		return g.amend([]byte("{}")) // Flux makes one up
	}
	if isTop && b.sources.kustomization(b.folder) == nil {
		return nil, fs.ErrNotExist
	}
	real := realPath(path)
	if b.flux != nil && !within(b.flux.root, real) {
		return nil, fmt.Errorf("%s is outside the repository", path)
	}
	if info, err := os.Stat(real); err == nil && !info.IsDir() && (!info.Mode().IsRegular() || info.Size() > manifest.MaxFileBytes) {
		return nil, fmt.Errorf("%s is not a regular file of at most %d MiB", path, manifest.MaxFileBytes>>20)
	}
	content, err := g.FileSystem.ReadFile(path)
	if err != nil {
		return nil, err
	}
	b.read[real] = true
	if isTop {
		return g.amend(content)
	}
	return content, g.inspect(path, content, isKustomization)
}

// amend adds to the top kustomization: Flux's changes, and a request for origins.
func (g *guardedFiles) amend(content []byte) ([]byte, error) {
	var k types.Kustomization
	if err := k.Unmarshal(content); err != nil {
		g.refusal = err
		return nil, err
	}
	if g.build.flux != nil {
		g.build.flux.amend(&k)
	} else if k.CheckEmpty() != nil {
		return content, nil
	}
	if g.build.keepsOrigins = slices.Contains(k.BuildMetadata, types.OriginAnnotations); !g.build.keepsOrigins {
		k.BuildMetadata = append(k.BuildMetadata, types.OriginAnnotations)
	}
	amended, err := yamltext.Marshal(k)
	if err != nil {
		return nil, err
	}
	return amended, g.inspect(filepath.Join(g.build.folder, kustomizationNames[0]), amended, true)
}

func (g *guardedFiles) inspect(path string, content []byte, isKustomization bool) (err error) {
	if bytes.Contains(content, []byte("&")) && bytes.Contains(content, []byte("*")) {
		err = checkLimits(g.build.display(path), content)
	}
	if err == nil && (isKustomization || bytes.Contains(content, []byte("builtin"))) {
		for _, document := range parseAll(content) {
			if isKustomization || text(document, "apiVersion") == "builtin" {
				err = cmp.Or(err, g.needs(filepath.Dir(path), document))
			}
		}
	}
	g.refusal = cmp.Or(g.refusal, err)
	return err
}

// checkLimits spares kustomize the aliases that would expand without end.
func checkLimits(name string, content []byte) error {
	documents, err := manifest.FromBytes(name, content).Documents()
	for _, document := range documents {
		for _, object := range document.Objects() {
			if len(object.Faults) > 0 && object.Faults[0].Rule == manifest.RuleLimit {
				return object.Err()
			}
		}
	}
	return err
}

// remote matches all that kustomize would download or clone.
var remote = regexp.MustCompile(`(?i)^(git::|[a-z][a-z0-9+.-]*://|github\.com[/:]|[a-z][\w.-]*@[^/]+[:/])`)

var credentials = regexp.MustCompile(`://[^/]*@`)

// needs looks through a kustomization, or the configuration of a built-in plugin.
func (g *guardedFiles) needs(folder string, config *yaml.Node) error {
	if len(items(value(config, "helmCharts")))+len(items(value(config, "helmChartInflationGenerator"))) > 0 || text(config, "kind") == "HelmChartInflationGenerator" {
		return &needsMore{"a Helm chart", "--enable-helm"}
	}
	for _, named := range pathsIn(config) {
		if _, path, ok := strings.Cut(named.Value, "="); remote.MatchString(named.Value) || ok && remote.MatchString(path) {
			return &needsMore{what: "the remote " + credentials.ReplaceAllString(named.Value, "://")}
		}
	}
	for _, key := range []string{"generators", "transformers", "validators"} {
		for _, named := range items(value(config, key)) {
			documents := parseAll([]byte(named.Value)) // it may be written in place
			if file := g.build.sources.file(filepath.Join(folder, named.Value)); file != nil {
				documents = file.documents
			}
			for _, plugin := range documents {
				if version := text(plugin, "apiVersion"); version != "" && version != "builtin" {
					return &needsMore{"the plugin " + text(plugin, "kind"), "--enable-alpha-plugins --enable-exec"}
				}
				if plugin.Kind == yaml.MappingNode && value(plugin, key) == nil {
					if err := g.needs(folder, plugin); err != nil {
						return err
					}
				}
			}
		}
	}
	return nil
}

// pathKeys are those whose values kustomize loads.
var pathKeys = []string{
	"resources", "bases", "components", "crds", "configurations", "generators", "transformers", "validators",
	"patchesStrategicMerge", "path", "paths", "files", "envs", "env", "targetFilePath",
}

// pathsIn finds the files and folders that a kustomization names.
func pathsIn(node *yaml.Node) (paths []*yaml.Node) {
	seen := map[*yaml.Node]bool{}
	var visit func(node *yaml.Node, isPath bool)
	visit = func(node *yaml.Node, isPath bool) {
		if node = resolved(node); node.Kind == yaml.ScalarNode && isPath && !strings.Contains(strings.TrimSpace(node.Value), "\n") {
			paths = append(paths, node)
		}
		if seen[node] && !isPath {
			return
		}
		seen[node] = true
		for i, child := range node.Content {
			if node.Kind == yaml.SequenceNode && resolved(child).Kind != yaml.SequenceNode {
				visit(child, isPath && resolved(child).Kind == yaml.ScalarNode)
			} else if node.Kind == yaml.MappingNode && i%2 == 1 {
				key := node.Content[i-1].Value
				// Kustomize reads its keys in any case.
				visit(child, resolved(child).Kind != yaml.MappingNode && slices.ContainsFunc(pathKeys, func(k string) bool { return strings.EqualFold(k, key) }))
			}
		}
	}
	visit(node, false)
	return paths
}
