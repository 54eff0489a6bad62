package project

import (
	"io/fs"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/crdkit/crdkit/internal/cli/config"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// RootOf finds the root for a file that is in none of the editor's folders: the nearest folder with a
// crdkit.yaml, or else the file's chart, or else the kustomization beside it. Without any it is "".
func RootOf(file string) string {
	for _, marker := range []string{config.FileName, manifest.ChartFile} {
		for below, folder := file, filepath.Dir(file); folder != below; below, folder = folder, filepath.Dir(folder) {
			if files.Exists(files.Disk, filepath.Join(folder, marker)) {
				return folder
			}
		}
	}
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if folder := filepath.Dir(file); files.Exists(files.Disk, filepath.Join(folder, name)) {
			return folder
		}
	}
	return ""
}

// OfFile returns a view of one file, by its real path, as if it were alone in its folder.
// Naming the file to crdkit check would not do: a named file must be a manifest.
func OfFile(file string, unsaved map[string][]byte) *Project {
	root := filepath.Dir(file)
	return newProject(root, singleFile{files.InFolder(files.Disk, root), file}, unsaved, new(app.Cache))
}

type singleFile struct {
	files.Source
	file string
}

func (a singleFile) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := a.Source.ReadDir(name)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return filepath.Join(name, entry.Name()) != a.file }), err
}
