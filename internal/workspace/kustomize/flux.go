package kustomize

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

const fluxGroup = "kustomize.toolkit.fluxcd.io"

// fluxKustomization is the part of Flux's Kustomization that shapes a build.
type fluxKustomization struct {
	Metadata struct{ Namespace, Name string }
	Spec     struct {
		Path                                    string
		SourceRef                               struct{ Kind, Name string }
		TargetNamespace, NamePrefix, NameSuffix string
		Patches                                 []types.Patch
		Images                                  []types.Image
		Components                              []string
		IgnoreMissingComponents                 bool
		PostBuild                               *struct {
			Substitute     map[string]string
			SubstituteFrom []struct{ Kind, Name string }
		}
	}

	// foundIn is the file, or the build's output, that holds it.
	foundIn *manifest.File
	// path is the real path of the file that it was written in, and root the repository's.
	path, root string
	// resources stand in for the kustomization of a folder that has none.
	resources []string
}

func (f *fluxKustomization) id() string {
	relative, _ := filepath.Rel(f.root, f.path) // both are absolute
	return filepath.ToSlash(relative) + ":" + f.Metadata.Namespace + "/" + f.Metadata.Name
}

// followFlux adds a build for each Flux Kustomization, also those that builds
// give. Each takes the place of any plain build of its folder.
func (r *resolver) followFlux(ctx context.Context, plain []*Build) ([]*Build, error) {
	outputs := map[*manifest.File]*Build{}
	look := slices.DeleteFunc(slices.Clone(r.files), func(f *manifest.File) bool { return f.Path == "-" || f.Named() || r.kustomizationAbove(f) != "" })
	add := func(builds []*Build) {
		for _, build := range builds {
			outputs[build.output], look = build, append(look, build.output)
		}
	}
	add(plain)
	// A Kustomization that another one applies is met again, as that one changed it.
	latest, tried := map[string]*Build{}, map[string]bool{}
	var order []string
	for round := 0; len(look) > 0 && round < maxFluxDepth; round++ {
		found, err := r.findFlux(ctx, look, outputs)
		if err != nil {
			return nil, err
		}
		var builds []*Build
		for _, f := range found {
			spec, _ := json.Marshal(f.Spec) // it was JSON a moment ago
			if tried[f.id()+string(spec)] {
				continue
			}
			tried[f.id()+string(spec)] = true
			if build := r.planFlux(f, outputs[f.foundIn]); build != nil {
				key := f.id() + " " + build.folder
				if earlier := latest[key]; earlier != nil && outputs[earlier.flux.foundIn] != nil && outputs[earlier.flux.foundIn].flux != nil {
					key += string(spec) // two clusters patch one base differently
				}
				if latest[key] == nil {
					order = append(order, key)
				}
				latest[key], builds = build, append(builds, build)
			}
		}
		if err := cmp.Or(runAll(ctx, builds), r.substitute(ctx, builds, outputs)); err != nil {
			return nil, err
		}
		look = nil
		add(builds)
	}
	var builds []*Build
	for _, key := range order {
		builds = append(builds, latest[key])
	}
	return append(slices.DeleteFunc(plain, func(p *Build) bool {
		return slices.ContainsFunc(builds, func(b *Build) bool { return b.read[p.namePath()] })
	}), builds...), nil
}

// maxFluxDepth bounds Kustomizations that apply each other, changed each time.
const maxFluxDepth = 10

func (r *resolver) findFlux(ctx context.Context, files []*manifest.File, outputs map[*manifest.File]*Build) (found []*fluxKustomization, err error) {
	err = manifest.Scan(ctx, files, fluxGroup, func(object *manifest.Object) error {
		if object.Kind != "Kustomization" || !strings.HasPrefix(object.APIVersion, fluxGroup+"/") || object.Content == nil {
			return nil
		}
		f := &fluxKustomization{foundIn: object.File, path: realPath(object.File.Path)}
		if encoded, err := json.Marshal(object.Content); err != nil || json.Unmarshal(encoded, f) != nil {
			r.review(object, "is malformed, so it was not built")
			return nil
		}
		anchor := object.File
		if build := outputs[object.File]; build != nil {
			anchor, f.path = build.anchor, cmp.Or(build.objectAt(object.Line).origin, build.namePath())
		}
		f.root = r.rootFor(anchor)
		if f.folder() == "" {
			r.review(object, fmt.Sprintf("was not built: its path %s is not in this repository", cmp.Or(f.Spec.Path, "./")))
			return nil
		}
		found = append(found, f)
		return nil
	})
	return found, err
}

func (r *resolver) review(object *manifest.Object, what string) {
	if line := fmt.Sprintf("Flux Kustomization %s %s", strings.TrimPrefix(object.Namespace+"/"+object.Name, "/"), what); !slices.Contains(r.reviews, line) {
		r.reviews = append(r.reviews, line)
	}
}

// folder is the real path of what it builds, or "" if that is elsewhere. Which
// repository a source is cannot be told offline, so the top folder, which every
// repository has, counts only for the source that flux bootstrap makes.
func (f *fluxKustomization) folder() string {
	folder := realPath(filepath.Join(f.root, filepath.Join("/", f.Spec.Path)))
	if info, err := os.Stat(folder); err != nil || !info.IsDir() || !within(f.root, folder) || folder == f.root && f.Spec.SourceRef.Name != "flux-system" {
		return ""
	}
	return folder
}

// planFlux returns nil for a folder that was excluded.
func (r *resolver) planFlux(f *fluxKustomization, parent *Build) *Build {
	b := &Build{folder: f.folder(), sources: r.sources, flux: f, anchor: f.foundIn}
	if parent != nil {
		b.anchor = parent.anchor
	}
	b.anchor = cmp.Or(r.listed[b.folder], b.anchor)
	var excluded []string
	for _, file := range r.files {
		if file.Excluded {
			excluded = append(excluded, realPath(file.Path))
		}
	}
	isExcluded := func(path string) bool {
		return slices.ContainsFunc(excluded, func(folder string) bool { return within(folder, path) })
	}
	if isExcluded(b.folder) {
		return nil
	}
	if r.sources.kustomization(b.folder) == nil {
		f.resources = r.scanFolder(b.folder, isExcluded)
	}
	f.Spec.Components = slices.DeleteFunc(f.Spec.Components, func(component string) bool {
		_, err := os.Stat(filepath.Join(b.folder, component))
		return err != nil && f.Spec.IgnoreMissingComponents
	})
	return b
}

// scanFolder lists what Flux puts in the kustomization that it makes up: each
// manifest beneath the folder, and each folder with a kustomization as a whole.
func (r *resolver) scanFolder(folder string, isExcluded func(string) bool) (resources []string) {
	_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == folder {
			return nil // an unreadable folder is reported by the listing
		}
		relative := "./" + filepath.ToSlash(path[len(folder)+1:])
		switch extension := filepath.Ext(path); {
		case entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || isExcluded(path)):
			return fs.SkipDir
		case entry.IsDir() && r.sources.kustomization(path) != nil:
			resources = append(resources, relative)
			return fs.SkipDir
		case !entry.IsDir() && (extension == ".yaml" || extension == ".yml") && !isExcluded(path):
			// What is no manifest is left out. Flux refuses it, unless a .sourceignore hides it.
			if content, err := os.ReadFile(path); err == nil && holdsObjects(manifest.FromBytes(path, content)) {
				resources = append(resources, relative)
			}
		}
		return nil
	})
	return resources
}

// amend makes the changes that Flux makes to a kustomization.
func (f *fluxKustomization) amend(k *types.Kustomization) {
	spec := f.Spec
	k.Resources = append(k.Resources, f.resources...)
	k.Namespace, k.NamePrefix, k.NameSuffix = cmp.Or(spec.TargetNamespace, k.Namespace), cmp.Or(spec.NamePrefix, k.NamePrefix), cmp.Or(spec.NameSuffix, k.NameSuffix)
	k.Patches, k.Components = append(k.Patches, spec.Patches...), append(k.Components, spec.Components...)
	for _, image := range spec.Images {
		k.Images = append(slices.DeleteFunc(k.Images, func(other types.Image) bool { return other.Name == image.Name }), image)
	}
}
