package workspace

import (
	"bytes"
	"context"
	"errors"
	"iter"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/crdkit/crdkit/internal/system/parallel"
	"github.com/crdkit/crdkit/internal/workspace/files"
	"github.com/crdkit/crdkit/internal/workspace/manifest"
)

// index keeps the objects of the few kinds that are asked for, so that memory does not grow with the others.
type index struct {
	files []*manifest.File
	// expected are the kinds that the first reading looks for, whichever of them is asked for first.
	expected []string
	// retained are the kinds that are asked for after the apps are rendered. Their objects are always kept parsed.
	retained []string
	// gather is Options.Gather, until the first reading.
	gather func(*manifest.File, []Glanced)
	// parsedBytes counts the text of the other objects.
	parsedBytes int
	// used holds the real paths that went into the files, if they are an app's output.
	used []string
	// notes is the digest of the objects and texts that went into them besides.
	notes []byte
	// apis is what the CRDs among the files serve, once that has been asked for.
	apis []string

	mutex  sync.Mutex
	byKind map[string]map[*manifest.File][]*manifest.Object
}

func newIndex(files []*manifest.File, expected []string) *index {
	return &index{files: files, expected: expected}
}

// maxParsedBytes is how much text is kept parsed for the renderers. Past it there are only stubs, which are parsed again when needed.
const maxParsedBytes = 4 << 20

func (x *index) isRetained(kind string) bool {
	return kind == manifest.CRDKind.Kind || slices.Contains(x.retained, kind)
}

// shrink forgets what only the renderers asked for.
func (x *index) shrink() {
	maps.DeleteFunc(x.byKind, func(kind string, _ map[*manifest.File][]*manifest.Object) bool { return !x.isRetained(kind) })
	x.expected = slices.DeleteFunc(slices.Clone(x.expected), func(kind string) bool { return !x.isRetained(kind) })
}

// get returns the objects of a kind, by file.
func (x *index) get(ctx context.Context, kind string) (map[*manifest.File][]*manifest.Object, error) {
	if len(x.files) == 0 {
		return nil, nil
	}
	x.mutex.Lock()
	defer x.mutex.Unlock()
	if found, ok := x.byKind[kind]; ok {
		return found, nil
	}
	kinds := []string{kind}
	if slices.Contains(x.expected, kind) {
		kinds = x.expected
	}
	found := map[string]map[*manifest.File][]*manifest.Object{}
	for _, kind := range kinds {
		found[kind] = map[*manifest.File][]*manifest.Object{}
	}
	err := manifest.ScanShared(ctx, x.documents(ctx, kinds), func(object *manifest.Object) error {
		for kind, byFile := range found {
			if object.Kind == kind || object.Unreadable || object.Kind == "" && len(object.Findings) > 0 && object.Document().Mentions(kind) {
				kept := object
				if !x.isRetained(kind) {
					if x.parsedBytes += len(object.Document().Text); x.parsedBytes > maxParsedBytes {
						kept = object.Stub()
					}
				}
				byFile[object.File] = append(byFile[object.File], kept)
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	maps.Copy(found, x.byKind)
	x.byKind = found
	return found[kind], nil
}

// Glanced is a document, and what can be seen of it without parsing.
type Glanced struct {
	manifest.Document
	// Object has no content. It has no Kind either if only parsing can tell.
	Object manifest.Object
}

// Glance reads a file, and glances at each of its documents.
func Glance(file *manifest.File) ([]Glanced, error) {
	documents, err := file.Documents()
	glanced := make([]Glanced, len(documents))
	for i, document := range documents {
		glanced[i].Document = document
		if object, ok := document.Glance(); ok {
			glanced[i].Object = object
		}
	}
	return glanced, err
}

// documents yields those that may hold one of some kinds.
func (x *index) documents(ctx context.Context, kinds []string) iter.Seq2[manifest.Document, error] {
	gather := x.gather
	if x.gather = nil; gather == nil {
		return manifest.Documents(x.files, kinds...)
	}
	read := func(_ context.Context, file *manifest.File) (wanted []manifest.Document, err error) {
		glanced, err := Glance(file)
		if err != nil {
			return nil, err
		}
		gather(file, glanced)
		for _, g := range glanced {
			if slices.Contains(kinds, g.Object.Kind) || g.Object.Kind == "" && (len(g.Text) == 0 || slices.ContainsFunc(kinds, g.Mentions)) {
				g.Text = bytes.Clone(g.Text) // it would keep the whole file
				wanted = append(wanted, g.Document)
			}
		}
		return wanted, nil
	}
	return func(yield func(manifest.Document, error) bool) {
		stopped := errors.New("no more documents are wanted")
		err := parallel.Ordered(ctx, parallel.Each(x.files), read, func(wanted []manifest.Document) error {
			if slices.ContainsFunc(wanted, func(d manifest.Document) bool { return !yield(d, nil) }) {
				return stopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, stopped) {
			yield(manifest.Document{}, err)
		}
	}
}

// all returns the objects of a kind that could be sent to a server, in order. Some may be stubs.
func (x *index) all(ctx context.Context, kind string) (objects []*manifest.Object, err error) {
	byFile, err := x.get(ctx, kind)
	for _, file := range x.files {
		for _, object := range byFile[file] {
			if (object.Content != nil || object.IsStub()) && object.Kind == kind {
				objects = append(objects, object)
			}
		}
	}
	return objects, err
}

// mayUse reports whether a file went into the output, or lies beneath a file that did.
func (x *index) mayUse(file *manifest.File) bool {
	return slices.ContainsFunc(x.used, func(path string) bool { return files.Within(filepath.Dir(path), file.Real) })
}
