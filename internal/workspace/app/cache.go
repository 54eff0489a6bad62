package app

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"sync"

	"github.com/crdkit/crdkit/internal/workspace/files"
)

// Cache keeps the costly steps of rendering from one workspace to the next. The zero
// value is empty. It is safe for concurrent use.
type Cache struct {
	mutex   sync.Mutex
	entries map[[sha256.Size]byte]*entry
}

type entry struct {
	record files.Record
	value  any
	used   bool
}

// Cached returns what work makes of the files that it reads from source, and marks those
// files as used. key must hold all else that the result depends on. The result is
// shared, and must not be changed. An error is not cached.
func Cached[T any](env *Env, source files.Source, key string, work func(files.Source) (T, error)) (T, error) {
	var value T
	id := sha256.Sum256(fmt.Appendf(nil, "%T %s", value, key))
	found := env.cache.get(id)
	if found == nil || !found.record.Holds(source) {
		recorder := files.NewRecorder(source)
		value, err := work(recorder)
		if err != nil {
			return value, err
		}
		found = &entry{record: recorder.Record, value: value, used: true}
		env.cache.put(id, found)
	}
	env.digest.Write(append(id[:], found.record.Digest()...))
	for _, name := range found.record.Opened() {
		env.Use(files.Original(source, name))
	}
	return found.value.(T), nil
}

func (c *Cache) get(id [sha256.Size]byte) *entry {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	found := c.entries[id]
	if found != nil {
		found.used = true
	}
	return found
}

func (c *Cache) put(id [sha256.Size]byte, e *entry) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.entries == nil {
		c.entries = map[[sha256.Size]byte]*entry{}
	}
	c.entries[id] = e
}

// Sweep drops what has not been used since the last Sweep.
func (c *Cache) Sweep() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	maps.DeleteFunc(c.entries, func(_ [sha256.Size]byte, e *entry) bool { return !e.used })
	for _, e := range c.entries {
		e.used = false
	}
}
