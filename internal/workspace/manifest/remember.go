package manifest

import (
	"slices"

	"github.com/crdkit/crdkit/internal/system/memo"
)

// What a memo holds names no File, which would keep its whole workspace in memory.

// Remember has the file keep what it learns of its text in a table, for a later File that has the same text.
// It must be called before the file is used.
func (f *File) Remember(table *memo.Table) { f.memo = table }

func (d Document) memo() *memo.Table {
	if d.File == nil || len(d.Text) == 0 {
		return nil
	}
	return d.File.memo
}

// Key changes whenever the document's text or position in its file does, or the way in which it is read.
func (d Document) Key() memo.Key {
	key := memo.KeyOf(d.Text, d.Line, d.column, d.isJSON, d.skip, d.File.named, d.File.rendered)
	if d.refusal != nil {
		return memo.KeyOf(key, *d.refusal)
	}
	return key
}

// remembered returns the answer to a question about a document.
func remembered[T any](d Document, question string, work func() T) T {
	if d.memo() == nil {
		return work()
	}
	return memo.Do(d.memo(), memo.KeyOf(question, d.Key()), work)
}

// rememberedSplit is for work that depends only on a file's name and text.
func (f *File) rememberedSplit(text []byte, work func() []Document) []Document {
	if f.memo == nil {
		return work()
	}
	return inFile(f, memo.Do(f.memo, memo.KeyOf(f.Name(), f.named, text), func() []Document { return inFile(nil, work()) }))
}

func inFile(file *File, documents []Document) []Document {
	documents = slices.Clone(documents)
	for i := range documents {
		documents[i].File = file
	}
	return documents
}

// parsed is a document that has no findings, and so no positions.
type parsed struct {
	objects                           []Object
	hasAliases, mayRepeatKeys, secret bool
}

// SharedObjects is Objects for a caller that changes nothing in them, so that an earlier parse can serve.
func (d Document) SharedObjects() (objects []*Object) {
	if d.memo() == nil {
		return d.Objects()
	}
	key := d.Key()
	if p, ok := memo.Get[parsed](d.memo(), key); ok {
		s := newSource(d)
		s.hasAliases, s.mayRepeatKeys, s.secret = p.hasAliases, p.mayRepeatKeys, p.secret
		for _, o := range p.objects {
			o.File, o.source = d.File, s
			objects = append(objects, &o)
		}
		return objects
	}
	objects = d.Objects()
	var p parsed
	for _, o := range objects {
		if len(o.Findings) > 0 || o.source.isSOPS { // parsing SOPS changes the source's tree
			return objects
		}
		s, kept := o.source, *o
		kept.File, kept.source = nil, nil
		p = parsed{append(p.objects, kept), s.hasAliases, s.mayRepeatKeys, s.secret}
	}
	memo.Put(d.memo(), key, p)
	return objects
}
