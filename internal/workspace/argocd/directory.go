package argocd

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

type directoryOptions struct {
	Recurse                bool   `json:"recurse"`
	Include                string `json:"include"`
	Exclude                string `json:"exclude"`
	DisableExtensionFilter bool   `json:"disableExtensionFilter"`
}

const skipMarker = "+argocd:skip-file-rendering"

// selector tells from a path beneath the source's folder whether a file is read. The options may be nil.
func (o *directoryOptions) selector() func(name string) bool {
	if o == nil {
		o = new(directoryOptions)
	}
	included, excluded := matcher(o.Include), matcher(o.Exclude)
	return func(name string) bool {
		return (o.Recurse || !strings.Contains(name, "/")) &&
			(o.DisableExtensionFilter || slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(name))) &&
			(o.Exclude == "" || !excluded(name)) && (o.Include == "" || included(name))
	}
}

// matcher compiles a pattern in which * also matches /. A malformed one matches nothing.
func matcher(pattern string) func(string) bool {
	compiled, err := glob.Compile(pattern)
	return func(name string) (matches bool) {
		defer func() { _ = recover() }() // the library panics on some patterns that it has compiled, such as "a{"
		return err == nil && compiled.Match(name)
	}
}

// readDirectory follows the repo-server's findManifests.
func (s *source) readDirectory(ctx context.Context, env *app.Env, repo *repository, folder string) (result app.Result, _ error) {
	selected := s.Directory.selector()
	var documents []manifest.Document
	files.Walk(repo.files, folder, func(name string, entry fs.DirEntry) bool {
		switch {
		case ctx.Err() != nil || entry.Name() == ".git" || env.Excluded(name):
		case entry.IsDir():
			return s.Directory != nil && s.Directory.Recurse
		case !selected(slashPath(folder, name)):
		case repo.leadsOut(env, name):
			result.Findings = append(result.Findings, app.BuildError(s.field("path"), fmt.Sprintf("the link %s leads out of the repository", slashPath(repo.top, name)), ""))
		default:
			documents = append(documents, readManifests(env, repo, name, &result)...)
		}
		return false
	})
	for _, document := range documents {
		result.Documents = append(result.Documents, document.Text)
		env.NoteText(document.Text)
	}
	result.Origin = manifest.Copies(documents)
	return result, ctx.Err()
}

// readManifests returns the documents that Argo CD takes from a file.
func readManifests(env *app.Env, repo *repository, name string, result *app.Result) []manifest.Document {
	if info, err := repo.files.Stat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	real := files.Real(repo.files, name)
	shown := env.Display(real)
	raw, err := files.Read(repo.files, name)
	if err != nil {
		result.Missing = append(result.Missing, fmt.Sprintf("%s cannot be read: %v", shown, files.Cause(err)))
		return nil
	}
	text := manifest.DecodeText(raw)
	if bytes.Contains(text, []byte(skipMarker)) {
		env.Use(real)
		return nil
	}
	if filepath.Ext(name) == ".jsonnet" {
		result.Missing = append(result.Missing, shown+" is Jsonnet")
		return nil
	}
	documents := manifest.Split(shown, text)
	isJSON := filepath.Ext(name) == ".json"
	// Argo CD skips a YAML file that starts with something else, unless it seems to be a manifest.
	// Of JSON it skips any object that has no kind.
	first := firstObject(documents)
	seemsManifest := bytes.Contains(text, []byte("apiVersion:")) && bytes.Contains(text, []byte("kind:")) && bytes.Contains(text, []byte("metadata:"))
	switch {
	case first == nil:
		return nil
	case isJSON && len(documents) > 1:
		second := first.Position()
		second.Line, second.Excerpt = documents[1].Line, ""
		result.Findings = append(result.Findings, app.BuildError(manifest.NodeAt(second), "Argo CD allows only one object in a JSON file", "use a List, or several files"))
	case isJSON && first.Content != nil && first.Kind == "", !isJSON && !seemsManifest && (first.Content == nil || first.Kind == ""):
		return nil
	}
	env.Use(real)
	return documents
}

func firstObject(documents []manifest.Document) *manifest.Object {
	for _, document := range documents {
		if objects := document.Objects(); len(objects) > 0 {
			return objects[0]
		}
	}
	return nil
}
