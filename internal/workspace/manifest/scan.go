package manifest

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"strings"

	"github.com/crdkit/crdkit/internal/system/parallel"
)

// Documents yields the documents of files in order, reading one file at a time.
func Documents(files []*File) iter.Seq2[Document, error] { return documentsWith(files, nil) }

func documentsWith(files []*File, word []byte) iter.Seq2[Document, error] {
	return func(yield func(Document, error) bool) {
		for _, file := range files {
			documents, err := file.documentsWith(word)
			if err != nil {
				yield(Document{}, err)
				return
			}
			for _, document := range documents {
				if bytes.Contains(document.Text, word) && !yield(document, nil) {
					return
				}
			}
		}
	}
}

// Scan parses on all cores, and hands over the objects in order. To spare
// work, it passes over documents whose text does not hold the word.
func Scan(ctx context.Context, files []*File, word string, use func(*Object) error) error {
	parse := func(_ context.Context, document Document) ([]*Object, error) { return document.Objects(), nil }
	return parallel.Ordered(ctx, documentsWith(files, []byte(word)), parse, func(objects []*Object) error {
		for _, object := range objects {
			if err := use(object); err != nil {
				return err
			}
		}
		return nil
	})
}

// Err is the object's first fault, with its place, for callers that cannot go on.
func (o *Object) Err() error {
	if len(o.Faults) == 0 {
		return nil
	}
	fault := o.Faults[0]
	return fmt.Errorf("%s:%d: %s", o.File.Path, fault.Position.Line, strings.TrimPrefix(fault.Field+": "+fault.Message, ": "))
}
