package app

import (
	"fmt"

	"github.com/crdkit/crdkit/internal/system/memo"
	"github.com/crdkit/crdkit/internal/workspace/files"
)

// Cache keeps the costly steps of reading and rendering from one workspace to the next. The zero
// value is empty. It is safe for concurrent use.
type Cache struct{ memo.Table }

type entry[T any] struct {
	record files.Record
	value  T
	// digest changes whenever the key or the record does.
	digest []byte
	opened []string
}

// Memo is for work that depends only on its key. It adds nothing to what the app has read.
func (e *Env) Memo() *memo.Table { return &e.cache.Table }

// Cached returns what work makes of the files that it reads from source, and marks those
// files as used. key must hold all else that the result depends on. The result is
// shared, and must not be changed. An error is not cached.
func Cached[T any](env *Env, source files.Source, key string, work func(files.Source) (T, error)) (T, error) {
	// Each side of a comparison has its own entry, so that neither replaces the other's.
	own, other := memo.KeyOf(key, env.IsPrevious()), memo.KeyOf(key, !env.IsPrevious())
	found, ok := recall[T](env, source, own)
	if !ok {
		found, ok = recall[T](env, source, other)
	}
	if !ok {
		recorder := files.NewRecorder(source)
		value, err := work(recorder)
		if err != nil {
			return value, err
		}
		found = entry[T]{recorder.Record, value, fmt.Append(recorder.Digest(), memo.KeyOf(key)), recorder.Opened()}
	}
	memo.Put(env.Memo(), own, found)
	env.builds.Write(found.digest)
	for _, name := range found.opened {
		env.Use(files.Original(source, name))
	}
	return found.value, nil
}

// recall returns a cached entry if the files that it read are unchanged.
func recall[T any](env *Env, source files.Source, id memo.Key) (entry[T], bool) {
	found, ok := memo.Get[entry[T]](env.Memo(), id)
	return found, ok && found.record.Holds(source)
}
