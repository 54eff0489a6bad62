// Package kustomize turns a folder into what would be applied from it.
//
// Kustomizations are built in process by kustomize's own library, and Flux
// Kustomizations as Flux would build them. No plugin is run, and nothing is fetched.
package kustomize

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/crdkit/crdkit/internal/system/parallel"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Options tune Resolve.
type Options struct {
	// Arguments are the paths that the files were listed from.
	Arguments []string
	// Root is the top of the repository, where Flux's paths start. The default is
	// the nearest folder that holds .git, or else the argument.
	Root string
	// Variables outrank a Flux Kustomization's own.
	Variables map[string]string
}

// Tree is what would be applied.
type Tree struct {
	// Files has each build's output in the place of its kustomization. It lacks the
	// files that went into builds, and skips the others that lie beneath one.
	Files []*manifest.File
	// Reviews name what was not built.
	Reviews []string

	builds map[*manifest.File]*Build
}

// Build returns the build that a file is the output of, or nil. A nil Tree has none.
func (t *Tree) Build(file *manifest.File) *Build {
	if t == nil {
		return nil
	}
	return t.builds[file]
}

// resolver holds the state of one Resolve. Its maps are keyed by real paths.
type resolver struct {
	options Options
	files   []*manifest.File
	// listed are the folders whose kustomization is among the files.
	listed  map[string]*manifest.File
	sources *sources
	reviews []string
}

// Resolve builds each kustomization among files that no other includes, and each
// Flux Kustomization whose path is in the repository.
func Resolve(ctx context.Context, files []*manifest.File, options Options) (*Tree, error) {
	r := &resolver{options: options, files: files, listed: map[string]*manifest.File{}, sources: new(sources)}
	var folders []string
	for _, file := range files {
		if file.Skip != "" || !slices.Contains(kustomizationNames, filepath.Base(file.Path)) {
			continue
		}
		if folder := realPath(filepath.Dir(file.Path)); r.listed[folder] == nil && r.sources.kustomization(folder) != nil {
			r.listed[folder], folders = file, append(folders, folder)
		}
	}
	var builds []*Build
	for _, folder := range r.sources.roots(folders) {
		builds = append(builds, &Build{folder: folder, anchor: r.listed[folder], sources: r.sources})
	}
	if err := runAll(ctx, builds); err != nil {
		return nil, err
	}
	builds, err := r.followFlux(ctx, builds)
	if err != nil {
		return nil, err
	}
	return r.assemble(builds), nil
}

func runAll(ctx context.Context, builds []*Build) error {
	if len(builds) > 1 {
		loadSchemas()
	}
	return parallel.Ordered(ctx, parallel.Each(builds), func(_ context.Context, b *Build) (*Build, error) {
		b.run()
		return b, nil
	}, func(*Build) error { return nil })
}

func (r *resolver) assemble(builds []*Build) *Tree {
	tree := &Tree{Reviews: r.reviews, builds: map[*manifest.File]*Build{}}
	if len(builds)+len(r.listed) == 0 {
		tree.Files = r.files
		return tree
	}
	used, anchored := map[string]bool{}, map[*manifest.File][]*manifest.File{}
	unfinished := map[string]bool{}
	for _, build := range builds {
		if build.Failure != nil {
			for _, k := range build.chain() {
				unfinished[filepath.Dir(k.path)] = true
			}
		}
		for path := range build.read {
			used[path] = true
		}
		tree.builds[build.output], anchored[build.anchor] = build, append(anchored[build.anchor], build.output)
	}
	for _, file := range r.files {
		switch path := realPath(file.Path); {
		case file.Skip != "" || file.Named() && r.listed[filepath.Dir(path)] != file:
			tree.Files = append(tree.Files, file)
		case used[path]:
		case r.kustomizationAbove(file) != "" && holdsObjects(file):
			reason := Unused
			if unfinished[r.kustomizationAbove(file)] {
				reason = "its kustomization was not built"
			}
			tree.Files = append(tree.Files, &manifest.File{Path: file.Path, Relative: file.Relative, Skip: reason})
		default:
			tree.Files = append(tree.Files, file)
		}
		tree.Files = append(tree.Files, anchored[file]...)
	}
	return tree
}

// Unused is why a file beneath a kustomization is skipped.
const Unused = "beneath a kustomization, and used by no build"

// kustomizationAbove is the nearest folder over a file that has one, or "".
func (r *resolver) kustomizationAbove(file *manifest.File) string {
	for folder := realPath(filepath.Dir(file.Path)); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if r.listed[folder] != nil {
			return folder
		}
	}
	return ""
}

func holdsObjects(file *manifest.File) bool {
	documents, _ := file.Documents() // an unreadable file is reported when it is judged
	return slices.ContainsFunc(documents, func(d manifest.Document) bool {
		return slices.ContainsFunc(d.Objects(), func(o *manifest.Object) bool { return o.Skip == "" })
	})
}

// rootFor is the top of the repository that holds a file.
func (r *resolver) rootFor(file *manifest.File) string {
	if r.options.Root != "" {
		return realPath(r.options.Root)
	}
	path := realPath(file.Path)
	for folder := filepath.Dir(path); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, ".git")); err == nil {
			return folder
		}
	}
	root := ""
	for _, argument := range append([]string{"."}, r.options.Arguments...) {
		if folder := realPath(argument); folder != path && within(folder, path) {
			root = folder
		}
	}
	return cmp.Or(root, filepath.Dir(path))
}

// realPath is how kustomize knows a file: absolute, with links resolved.
func realPath(path string) string {
	absolute, _ := filepath.Abs(path) // fails only without a working folder, and then so did the listing
	if resolved, err := filepath.EvalSymlinks(absolute); err == nil {
		return resolved
	}
	return absolute
}

func within(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}
