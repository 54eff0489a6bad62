// Package project is the language server's view of one folder: its files with the editor's
// unsaved text, what they render to, and the CRDs that are known there. It does not link the API server.
package project

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/workspace"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// Project is one root at one moment. It does not change, and is safe for concurrent use.
type Project struct {
	// Root is the real path of the folder in which crdkit check would be run.
	Root string
	// Files is the disk with the unsaved text. Its working folder is Root.
	Files files.Source
	// Disk is Files without the unsaved text.
	Disk files.Source
	// Unsaved is that text, by real path.
	Unsaved map[string][]byte
	// Fetcher is nil unless remote sources may be used.
	Fetcher remote.Fetcher

	cache     *app.Cache
	workspace lazy[*workspace.Workspace]
	crds      lazy[[]workspace.SkimmedCRD]
}

// New returns a view of an absolute folder. unsaved holds texts by their real paths, and must not be changed afterwards.
func New(root string, unsaved map[string][]byte) *Project {
	root = files.Real(files.Disk, root)
	return newProject(root, files.InFolder(files.Disk, root), unsaved, new(app.Cache))
}

func newProject(root string, disk files.Source, unsaved map[string][]byte, cache *app.Cache) *Project {
	return &Project{
		Root: root, Files: files.Overlay(disk, unsaved), Disk: disk, Unsaved: unsaved,
		cache: cache, workspace: newLazy[*workspace.Workspace](), crds: newLazy[[]workspace.SkimmedCRD](),
	}
}

// Next returns a later view of the same root, with no Fetcher. It renders again only the apps whose files have changed.
func (p *Project) Next(unsaved map[string][]byte) *Project {
	return newProject(p.Root, p.Disk, unsaved, p.cache)
}

// Abs returns the real path of a file that the workspace or a finding names.
func (p *Project) Abs(name string) string { return files.Real(p.Files, name) }

// Config reads the nearest crdkit.yaml. Its paths start at Root.
func (p *Project) Config() (config.Config, error) { return config.FindIn(p.Files) }

// Workspace returns all that the files render to. Its files are named from Root.
func (p *Project) Workspace(ctx context.Context) (*workspace.Workspace, error) {
	return p.workspace.get(ctx, func() (*workspace.Workspace, error) {
		file, err := p.Config()
		if err != nil {
			return nil, err
		}
		options, err := p.options(file)
		if err != nil {
			return nil, err
		}
		w, err := workspace.Open(ctx, []string{"."}, options)
		if err == nil {
			p.cache.Sweep()
		} else {
			p.cache.SweepIncomplete()
		}
		return w, err
	})
}

func (p *Project) options(file config.Config) (workspace.Options, error) {
	c := file.Check
	variables, err := config.ParseVariables(c.Set)
	options := workspace.Options{
		Files: p.Files, Exclude: c.Exclude, Index: []string{manifest.CRDKind.Kind}, Cache: p.cache,
		Settings: app.Settings{Variables: variables, LenientVariables: c.LenientVariables, Repositories: c.Repository, Namespace: c.Namespace, ValuesFiles: c.Values},
	}
	if len(file.Vendor) > 0 {
		options.Exclude = append(slices.Clip(options.Exclude), file.Glob("schemas/*/crds"))
	}
	if c.NoBuild {
		options.Depth = workspace.NoApps
	}
	options.Fetcher = p.Fetcher
	return options, err
}

// CRDs returns those that crdkit.yaml names, the vendored ones, and then the workspace's own.
// Of two for one kind the later wins. An Origin is FILE:LINE, and FILE is for Abs. The result is shared.
func (p *Project) CRDs(ctx context.Context) ([]workspace.SkimmedCRD, error) {
	return p.crds.get(ctx, func() ([]workspace.SkimmedCRD, error) {
		given, err := p.givenCRDs(ctx)
		if err != nil {
			return nil, err
		}
		own, err := p.ownCRDs(ctx)
		return slices.Concat(given, own), err
	})
}

func (p *Project) givenCRDs(ctx context.Context) ([]workspace.SkimmedCRD, error) {
	file, err := p.Config()
	if err != nil {
		return nil, err
	}
	lock, lockErr := file.ReadLock(p.Files)
	options, err := p.options(file)
	if err := cmp.Or(lockErr, err); err != nil {
		return nil, err
	}
	given, err := workspace.SkimCRDs(ctx, slices.Concat(file.Check.CRDs, file.VendoredFiles(lock)), options, true)
	return given.CRDs, err
}

func (p *Project) ownCRDs(ctx context.Context) (crds []workspace.SkimmedCRD, err error) {
	w, err := p.Workspace(ctx)
	if err != nil {
		return nil, err
	}
	objects, err := w.Indexed(ctx, manifest.CRDKind.Kind)
	for _, object := range objects {
		if object.GroupVersionKind() == manifest.CRDKind && object.ParsedCleanly() && !object.IsCRDPatch() {
			crds = append(crds, workspace.SkimmedCRD{
				Defines: object.Defines(), Origin: fmt.Sprintf("%s:%d", object.File.Path, object.Line), Digest: object.Digest(),
				Content: func() (map[string]any, error) { return runtime.DeepCopyJSON(object.Content), nil },
			})
		}
	}
	return crds, err
}
