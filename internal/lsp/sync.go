package lsp

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"go.lsp.dev/protocol"
	"go.lsp.dev/uri"

	"github.com/crdkit/crdkit/internal/lsp/project"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
	"github.com/crdkit/crdkit/internal/workspace/files"
)

// cause says why there is a new view.
type cause int

const (
	// typed is a change to a document's text.
	typed cause = iota
	// opened is any other change in the editor, such as opening, saving or closing a file.
	opened
	// watched is a change on disk.
	watched
)

// update makes the next view from a changed copy of the last, and has it checked.
func (s *server) update(why cause, change func(*view)) {
	v := *s.view
	v.cause, v.folders, v.documents = why, slices.Clone(v.folders), slices.Clone(v.documents)
	change(&v)
	if why != typed {
		v.scopes = v.findScopes()
	}
	unsaved := map[string][]byte{}
	for _, d := range v.documents {
		unsaved[d.path] = d.content
	}
	v.projects = map[scope]*project.Project{}
	fetcher := s.fetcherFor(v.settings)
	for _, at := range v.scopes {
		v.projects[at] = at.open(s.view.projects[at], unsaved)
		v.projects[at].Fetcher = fetcher
	}
	s.view = &v
	s.diagnoser.check(s.view)
}

// fetcherFor returns the fetcher for completions and definitions, or nil if they may not download.
func (s *server) fetcherFor(given settings) remote.Fetcher {
	if given.Fetch && s.fetcher == nil {
		s.fetcher, _ = remote.New(remote.Options{}) // the check fails in the same way, and says so
	}
	if !given.Fetch || s.fetcher == nil {
		return nil
	}
	s.fetcher.Refresh()
	return s.fetcher
}

// scope is what a project covers: a folder, or one file.
type scope struct {
	path   string
	isFile bool
}

func (at scope) open(earlier *project.Project, unsaved map[string][]byte) *project.Project {
	if at.isFile { // the other unsaved files of its folder are not part of it
		unsaved = maps.Clone(unsaved)
		maps.DeleteFunc(unsaved, func(path string, _ []byte) bool { return path != at.path })
	}
	switch {
	case earlier != nil:
		return earlier.Next(unsaved)
	case at.isFile:
		return project.OfFile(at.path, unsaved)
	}
	return project.New(at.path, unsaved)
}

// findScopes returns the editor's folders, and a scope for each document outside them.
func (v *view) findScopes() (scopes []scope) {
	for _, f := range v.folders {
		scopes = append(scopes, scope{path: f.real})
	}
	for _, d := range v.documents {
		if slices.ContainsFunc(v.folders, func(f folder) bool { return files.Within(f.real, d.path) }) {
			continue
		}
		if root := project.RootOf(d.path); root != "" {
			scopes = append(scopes, scope{path: root})
		} else {
			scopes = append(scopes, scope{d.path, true})
		}
	}
	slices.SortFunc(scopes, func(a, b scope) int { return strings.Compare(a.path, b.path) })
	return slices.Compact(scopes)
}

func (v *view) addFolder(address uri.URI) {
	if path, ok := pathOf(address); ok {
		v.folders = append(v.folders, folder{path, files.Real(files.Disk, path)})
	}
}

func (v *view) remove(address uri.URI) {
	v.documents = slices.DeleteFunc(v.documents, func(d *document) bool { return d.uri == address })
}

func (s *server) put(why cause, d *document) {
	s.update(why, func(v *view) {
		v.remove(d.uri)
		v.documents = append(v.documents, d)
	})
}

func (s *server) didOpen(params *protocol.DidOpenTextDocumentParams) error {
	item := params.TextDocument
	if path, ok := pathOf(item.URI); ok && !files.IsFolder(files.Disk, path) {
		s.put(opened, &document{newText([]byte(item.Text), s.view.encoding), item.URI, files.Real(files.Disk, path), item.Version})
	}
	return nil
}

func (s *server) didChange(params *protocol.DidChangeTextDocumentParams) error {
	address := params.TextDocument.URI
	d := s.view.document(address)
	if d == nil && address.IsFile() {
		return fmt.Errorf("%s is not open", address)
	} else if d == nil {
		return nil
	}
	t := d.text
	for _, change := range params.ContentChanges {
		switch change := change.(type) {
		case *protocol.TextDocumentContentChangePartial:
			t = t.replace(change.Range, change.Text)
		case *protocol.TextDocumentContentChangeWholeDocument:
			t = newText([]byte(change.Text), t.encoding)
		}
	}
	s.put(typed, &document{t, d.uri, d.path, params.TextDocument.Version})
	return nil
}

// didSave looks at the disk again, for editors that do not watch it.
func (s *server) didSave(*protocol.DidSaveTextDocumentParams) error {
	s.update(opened, func(*view) {})
	return nil
}

func (s *server) didClose(params *protocol.DidCloseTextDocumentParams) error {
	s.update(opened, func(v *view) { v.remove(params.TextDocument.URI) })
	return nil
}

func (s *server) didChangeWatchedFiles(params *protocol.DidChangeWatchedFilesParams) error {
	if slices.ContainsFunc(params.Changes, func(event protocol.FileEvent) bool { return !strings.Contains(event.URI.Path(), "/.git/") }) {
		s.update(watched, func(*view) {})
	}
	return nil
}

func (s *server) didChangeFolders(params *protocol.DidChangeWorkspaceFoldersParams) error {
	s.update(opened, func(v *view) {
		for _, removed := range params.Event.Removed {
			path, _ := pathOf(removed.URI)
			v.folders = slices.DeleteFunc(v.folders, func(f folder) bool { return f.given == path })
		}
		for _, added := range params.Event.Added {
			v.addFolder(added.URI)
		}
	})
	return nil
}

// pathOf is false for anything but a file, such as a buffer that has no name yet.
func pathOf(address uri.URI) (path string, ok bool) {
	if !address.IsFile() {
		return "", false
	}
	path = filepath.Clean(address.FsPath())
	return path, filepath.IsAbs(path)
}
