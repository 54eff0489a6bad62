package workspace

import (
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/crdkit/crdkit/internal/system/memo"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/fetch/git"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/flux"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// input answers renderers' questions about the user's files.
type input struct {
	Options
	arguments []string
	listed    []*manifest.File
	byReal    map[string]*manifest.File
	// working is the real path of the folder from which paths are shown. It is empty if they are shown in full.
	working string
	memo    sync.Map // of func() any
	copies  sync.Map // of remote.Copy, by path
	// sharedMemo is nil unless a later workspace will have the same Cache.
	sharedMemo *memo.Table
}

func newInput(listed []*manifest.File, arguments []string, options Options) *input {
	in := &input{Options: options, arguments: arguments, listed: listed, byReal: map[string]*manifest.File{}}
	if in.Cache == nil {
		in.Cache = new(app.Cache)
	} else {
		in.sharedMemo = &in.Cache.Table
	}
	if in.previous.InGit() || !slices.ContainsFunc(arguments, filepath.IsAbs) {
		in.working = files.Real(in.Files, ".")
	}
	for _, file := range listed {
		file.Remember(in.sharedMemo)
		if in.previous.InGit() {
			file.Path = in.Display(files.Real(in.Files, filepath.Dir(file.Path)) + string(filepath.Separator) + path.Base(file.Path))
		}
		if earlier := in.byReal[file.Real]; file.Real != "" && (earlier == nil || earlier.Skip != "") {
			in.byReal[file.Real] = file
		}
	}
	return in
}

func (in *input) indexedKinds() []string {
	if in.Depth != AllApps {
		return in.Index
	}
	kinds := slices.Concat(in.Index, flux.SourceKinds)
	for _, renderer := range renderers {
		for _, kind := range renderer.Kinds() {
			kinds = append(kinds, kind.Kind)
		}
	}
	return kinds
}

// Once implements app.Workspace.
func (in *input) Once(key any, work func() any) any {
	once, known := in.memo.Load(key)
	if !known {
		once, _ = in.memo.LoadOrStore(key, sync.OnceValue(work))
	}
	return once.(func() any)()
}

// Display implements app.Workspace.
func (in *input) Display(real string) string {
	if file := in.byReal[real]; file != nil {
		return file.Path
	}
	if copied, ok := in.copyOf(real); ok {
		return copied.Name + filepath.ToSlash(strings.TrimPrefix(real, copied.Path))
	}
	if relative, err := filepath.Rel(in.working, real); err == nil && in.working != "" {
		real = relative
	}
	if in.previous.InGit() {
		return "git:" + in.previous.revision + ":" + filepath.ToSlash(real)
	}
	return filepath.ToSlash(real)
}

// IsPrevious implements app.Workspace.
func (in *input) IsPrevious() bool { return in.previous != nil }

// Mount implements app.Workspace.
func (in *input) Mount(copied remote.Copy) { in.copies.LoadOrStore(copied.Path, copied) }

// copyOf returns the fetched copy that holds a file.
func (in *input) copyOf(real string) (remote.Copy, bool) {
	for ; in.Fetcher != nil && real != filepath.Dir(real); real = filepath.Dir(real) {
		if copied, ok := in.copies.Load(real); ok {
			return copied.(remote.Copy), true
		}
	}
	return remote.Copy{}, false
}

// Named implements app.Workspace.
func (in *input) Named(real string) bool {
	return slices.ContainsFunc(in.arguments, func(argument string) bool { return files.Real(in.Files, argument) == real })
}

// relative names a file in a way that holds in another copy of the input.
func (in *input) relative(real string) string {
	if file := in.byReal[real]; file != nil {
		return file.Relative
	}
	relative, _ := filepath.Rel(in.Root(real), real) // both are absolute
	return filepath.ToSlash(relative)
}

type (
	nodesKey string
	rootKey  string
	urlsKey  string
)

// Nodes implements app.Workspace.
func (in *input) Nodes(real string) []manifest.Node {
	return in.Once(nodesKey(real), func() any {
		content, _ := files.Read(in.Files, real) // what cannot be read has no positions
		name := in.Display(real)
		return memo.Do(in.sharedMemo, memo.KeyOf(name, content), manifest.FromBytes(name, content).Nodes)
	}).([]manifest.Node)
}

// Excluded implements app.Workspace.
func (in *input) Excluded(real string) bool {
	for ; real != filepath.Dir(real); real = filepath.Dir(real) {
		if file := in.byReal[real]; file != nil {
			return file.Excluded
		}
	}
	return false
}

// Root implements app.Workspace. It is the nearest folder that holds .git, or else the argument.
func (in *input) Root(real string) string {
	if copied, ok := in.copyOf(real); ok {
		return copied.Path
	}
	if in.previous.InGit() {
		return in.previous.snapshot.Original
	}
	return in.Once(rootKey(filepath.Dir(real)), func() any {
		for folder := filepath.Dir(real); ; folder = filepath.Dir(folder) {
			if files.Exists(in.Files, filepath.Join(folder, ".git")) {
				return folder
			} else if folder == filepath.Dir(folder) {
				break
			}
		}
		for _, argument := range slices.Backward(append([]string{"."}, in.arguments...)) {
			if folder := files.Real(in.Files, argument); folder != real && files.Within(folder, real) {
				return folder
			}
		}
		return filepath.Dir(real)
	}).(string)
}

// URLs implements app.Workspace.
func (in *input) URLs(ctx context.Context, root string) []string {
	if len(in.Repositories) > 0 {
		return in.Repositories
	}
	source := in.Files
	if in.previous.InGit() {
		source, root = files.Disk, in.previous.snapshot.Original
	}
	return in.Once(urlsKey(root), func() any {
		if !files.OnDisk(source) || !files.Exists(source, filepath.Join(root, ".git")) {
			return []string(nil)
		}
		return git.Remotes(ctx, root)
	}).([]string)
}
