package kustomize

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

type parsedKey string

// inputsOf is app.App's Inputs for a plain build. Kustomize reads no file outside the folder of
// the kustomization that names it, so the inputs are the folders of the kustomizations.
func inputsOf(env *app.Env, top string) (folders []string) {
	var add func(folder string) bool
	add = func(folder string) bool {
		if slices.Contains(folders, folder) {
			return true
		}
		k := app.Once(env, parsedKey(folder), func() *kustomization { return readKustomization(env.Files, folder) })
		if k == nil || k.fields == nil || k.fields["helmGlobals"] != nil || env.Excluded(k.path) {
			return false
		}
		folders = append(folders, folder)
		env.Use(k.path)
		for _, e := range k.entries {
			if strings.HasPrefix(e.key, "helm") {
				return false
			}
			for _, path := range e.paths() {
				switch name := e.resolve(path); {
				case remote().MatchString(path) && env.Fetcher != nil, files.Real(env.Files, name) != name:
					return false
				case slices.Contains(folderKeys, e.key) && files.IsFolder(env.Files, name):
					if !add(name) {
						return false
					}
				case !files.Within(folder, name):
					return false
				default:
					env.Use(name)
				}
			}
		}
		return true
	}
	if !add(top) {
		return nil
	}
	return folders
}

// readKustomization returns a folder's, or nil.
func readKustomization(source files.Source, folder string) *kustomization {
	for _, name := range FileNames {
		path := filepath.Join(folder, name)
		if text, err := files.Read(source, path); err == nil && manifest.CheckLimits(text) == nil {
			return parseKustomization(path, text)
		}
	}
	return nil
}
