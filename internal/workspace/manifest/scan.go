package manifest

import (
	"bytes"
	"context"
	"iter"
	"slices"
	"strings"

	"github.com/crdkit/crdkit/internal/system/parallel"
)

// Documents yields the documents of files in order, reading one file at a time. With kinds,
// it leaves out documents that cannot hold an object of one of them, which is much faster than parsing.
func Documents(files []*File, kinds ...string) iter.Seq2[Document, error] {
	return func(yield func(Document, error) bool) {
		for _, file := range files {
			documents, err := file.documentsOf(kinds)
			if err != nil {
				yield(Document{}, err)
				return
			}
			for _, document := range documents {
				if (len(kinds) == 0 || document.mayHold(kinds)) && !yield(document, nil) {
					return
				}
			}
		}
	}
}

func (d Document) mayHold(kinds []string) bool {
	if d.memo() == nil {
		return d.namesOneOf(kinds)
	}
	return remembered(d, "may hold "+strings.Join(kinds, " "), func() bool { return d.namesOneOf(kinds) })
}

func (d Document) namesOneOf(kinds []string) bool {
	if !mentionsAny(d.Text, kinds) {
		return d.unreadable
	}
	o := outlineOfContent(d.pick(identityFields))
	if o.kind == "" {
		o = outlineOf(d.Text)
	}
	return o.kind == "" || o.hasItems || slices.Contains(kinds, o.kind)
}

func mentionsAny(text []byte, words []string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(text, []byte(word)) })
}

// Scan parses documents on all cores, and hands over their objects in order.
func Scan(ctx context.Context, documents iter.Seq2[Document, error], use func(*Object) error) error {
	return scan(ctx, documents, Document.Objects, use)
}

// ScanShared is Scan for a caller that changes nothing in the objects.
func ScanShared(ctx context.Context, documents iter.Seq2[Document, error], use func(*Object) error) error {
	return scan(ctx, documents, Document.SharedObjects, use)
}

func scan(ctx context.Context, documents iter.Seq2[Document, error], objectsOf func(Document) []*Object, use func(*Object) error) error {
	parse := func(_ context.Context, document Document) ([]*Object, error) { return objectsOf(document), nil }
	return parallel.Ordered(ctx, documents, parse, func(objects []*Object) error {
		for _, object := range objects {
			if err := use(object); err != nil {
				return err
			}
		}
		return nil
	})
}

// Mentions reports whether the document's text holds a word.
func (d Document) Mentions(word string) bool { return bytes.Contains(d.Text, []byte(word)) }

// Mentions reports whether one of the file's documents does.
func (f *File) Mentions(word string) bool {
	documents, _ := f.documentsOf([]string{word})
	return slices.ContainsFunc(documents, func(d Document) bool { return d.Mentions(word) })
}
