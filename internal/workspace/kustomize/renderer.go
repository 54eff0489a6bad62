// Package kustomize builds kustomizations in process, with kustomize's own library.
// No plugin is run, and kustomize itself fetches nothing.
package kustomize

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/crdkit/crdkit/internal/report"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Kind is that of the apps that this package makes.
const Kind = "Kustomization"

// FileNames are the names that a kustomization may have.
var FileNames = konfig.RecognizedKustomizationFileNames()

// Renderer makes an app of each kustomization that no other includes.
type Renderer struct{}

// Kinds implements app.Renderer.
func (Renderer) Kinds() []schema.GroupKind { return nil }

// FromObject implements app.Renderer.
func (Renderer) FromObject(*app.Env, *manifest.Object) []*app.App { return nil }

// FromFiles implements app.Renderer.
func (Renderer) FromFiles(env *app.Env, listed []*manifest.File) (apps []*app.App) {
	t := tree{env: env, source: env.Files}
	for _, folder := range t.roots(Folders(env, listed)) {
		file, _ := t.kustomization(folder)
		apps = append(apps, &app.App{
			App:    report.App{Kind: Kind, Name: env.Display(folder)},
			Anchor: file,
			Inputs: func(_ context.Context, env *app.Env) []string { return inputsOf(env, folder) },
			Render: func(ctx context.Context, env *app.Env) (app.Result, error) {
				return Build(ctx, env, Request{Files: env.Files, Folder: folder})
			},
		})
	}
	return apps
}

// Folders returns the real paths of the folders whose kustomization is among the files.
func Folders(env *app.Env, listed []*manifest.File) (folders []string) {
	t, seen := tree{env: env, source: env.Files}, map[string]bool{}
	for _, file := range listed {
		if file.Folder == "" || !slices.Contains(FileNames, file.Name()) {
			continue
		}
		if _, top := t.kustomization(file.Folder); !seen[file.Folder] && top.Exists() {
			seen[file.Folder], folders = true, append(folders, file.Folder)
		}
	}
	return folders
}

// tree reads the kustomizations of a source as they are written, with their positions.
type tree struct {
	env    *app.Env
	source files.Source
	// standInNodes holds the documents of a build's stand-ins.
	standInNodes map[string][]manifest.Node
}

func (t tree) nodes(name string) []manifest.Node {
	if nodes, ok := t.standInNodes[name]; ok {
		return nodes
	}
	real, err := t.source.Resolve(name)
	if err != nil {
		return nil
	}
	return t.env.Nodes(files.Original(t.source, real))
}

func (t tree) display(name string) string { return t.env.Display(files.Original(t.source, name)) }

// start is a file's first line.
func (t tree) start(name string) manifest.Node {
	return manifest.NodeAt(report.Position{File: t.display(name), Line: 1})
}

// kustomization returns a folder's file and its content, which does not exist if there is none.
// Flux's kind of the same name is often kept under the same file name.
func (t tree) kustomization(folder string) (file string, top manifest.Node) {
	for _, name := range FileNames {
		file = filepath.Join(folder, name)
		if info, err := t.source.Stat(file); err != nil || info.IsDir() {
			continue
		}
		documents := t.nodes(file)
		if len(documents) == 0 {
			return file, t.start(file) // kustomize says what is wrong with it
		}
		if version := documents[0].Get("apiVersion").Text(); version == "" || strings.HasPrefix(version, "kustomize.config.k8s.io") {
			return file, documents[0]
		}
	}
	return "", manifest.Node{}
}

// includes are the folders that a folder's kustomization builds on.
func (t tree) includes(folder string) (folders []string) {
	_, top := t.kustomization(folder)
	for _, key := range folderKeys {
		for _, item := range field(top, key).Items() {
			included := files.Real(t.source, filepath.Join(folder, item.Text()))
			if _, other := t.kustomization(included); other.Exists() {
				folders = append(folders, included)
			}
		}
	}
	return folders
}

// roots picks the folders to build: those that none of the others includes, and
// one of each cycle, so that it is reported.
func (t tree) roots(folders []string) (roots []string) {
	included, reached := map[string]bool{}, map[string]bool{}
	var reach func(folder string)
	reach = func(folder string) {
		if !reached[folder] {
			reached[folder] = true
			for _, other := range t.includes(folder) {
				included[other] = true
				reach(other)
			}
		}
	}
	for _, folder := range folders {
		reach(folder)
	}
	clear(reached)
	for _, inCycle := range []bool{false, true} {
		for _, folder := range folders {
			if included[folder] != inCycle || reached[folder] {
				continue
			}
			reach(folder)
			// A component is a set of changes, and means nothing alone.
			if _, top := t.kustomization(folder); top.Get("kind").Text() != types.ComponentKind {
				roots = append(roots, folder)
			}
		}
	}
	return roots
}

// field is Get for a kustomization, whose keys kustomize reads in any case.
func field(node manifest.Node, key string) manifest.Node {
	for _, child := range node.Fields() {
		if strings.EqualFold(child.Key(), key) {
			return child
		}
	}
	return manifest.Node{}
}
