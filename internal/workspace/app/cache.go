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
	id := memo.KeyOf(key)
	found, ok := memo.Get[entry[T]](env.Memo(), id)
	if !ok || !found.record.Holds(source) {
		recorder := files.NewRecorder(source)
		value, err := work(recorder)
		if err != nil {
			return value, err
		}
		found = entry[T]{recorder.Record, value, fmt.Append(recorder.Digest(), id), recorder.Opened()}
		memo.Put(env.Memo(), id, found)
	}
	env.digest.Write(found.digest)
	for _, name := range found.opened {
		env.Use(files.Original(source, name))
	}
	return found.value, nil
}
