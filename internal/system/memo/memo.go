// Package memo keeps the results of work. A Table keeps them from one pass over some input to
// the next, and forgets those that the input no longer needs. A Once shares slow work that may fail.
package memo

import (
	"crypto/sha256"
	"fmt"
	"hash/maphash"
	"maps"
	"sync"
)

// Key is a 128-bit hash. Its seeds are random, so it means nothing to another process, and no input can be made to collide.
type Key [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// KeyOf hashes values. One of a type that is not named here is taken as %#v prints it, so it must hold no pointer.
func KeyOf(parts ...any) (key Key) {
	for i, seed := range seeds {
		for _, part := range parts {
			var hash uint64
			switch part := part.(type) {
			case string:
				hash = maphash.String(seed, part)
			case []byte:
				hash = maphash.Bytes(seed, part)
			case map[string]any:
				hash = hashValue(seed, part)
			case int, bool, Key, [sha256.Size]byte:
				hash = maphash.Comparable(seed, part)
			default:
				hash = maphash.Bytes(seed, fmt.Appendf(nil, "%#v", part))
			}
			key[i] = maphash.Comparable(seed, [2]uint64{key[i], hash})
		}
	}
	return key
}

// hashValue is for schemaless content, and much faster than printing it.
func hashValue(seed maphash.Seed, value any) (hash uint64) {
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value { // in any order
			hash += maphash.Comparable(seed, [2]uint64{maphash.String(seed, name), hashValue(seed, field)})
		}
		return maphash.Comparable(seed, [2]any{"map", hash})
	case []any:
		for _, item := range value {
			hash = maphash.Comparable(seed, [2]uint64{hash, hashValue(seed, item)})
		}
		return maphash.Comparable(seed, [2]any{"list", hash})
	case string:
		return maphash.String(seed, value)
	}
	return maphash.Bytes(seed, fmt.Appendf(nil, "\x00%T %#v", value, value))
}

// Table holds results, which are shared and must not be changed. It is safe for concurrent use.
// The zero value is empty, and a nil Table keeps nothing.
type Table struct {
	mutex   sync.Mutex
	entries map[slot]*entry
	pass    int
}

type slot struct {
	key Key
	// of is a nil pointer to the result's type, so that results of different types never meet.
	of any
}

type entry struct {
	value any
	// used is the last pass that used it, and needed tells that the last complete pass did.
	used   int
	needed bool
}

// Get returns the result of type T that has a key.
func Get[T any](t *Table, key Key) (value T, ok bool) {
	if t == nil {
		return value, false
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	found := t.entries[slot{key, (*T)(nil)}]
	if found == nil {
		return value, false
	}
	found.used = t.pass
	return found.value.(T), true
}

// Put keeps a result.
func Put[T any](t *Table, key Key, value T) {
	if t == nil {
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.entries == nil {
		t.entries = map[slot]*entry{}
	}
	t.entries[slot{key, (*T)(nil)}] = &entry{value: value, used: t.pass}
}

// Do returns the result that has a key, and does the work if there is none yet.
func Do[T any](t *Table, key Key, work func() T) T {
	value, ok := Get[T](t, key)
	if !ok {
		value = work()
		Put(t, key, value)
	}
	return value
}

// Sweep ends a complete pass, and drops what that did not use.
func (t *Table) Sweep() {
	t.endPass(func(e *entry) bool {
		e.needed = e.used == t.pass
		return e.needed
	})
}

// gracePasses is how many incomplete passes a new result outlives unused.
const gracePasses = 16

// SweepIncomplete ends a pass that stopped early, and so cannot tell what is still needed. It keeps
// what the last complete pass used, and the work of the last few others, on which the next can build.
func (t *Table) SweepIncomplete() {
	t.endPass(func(e *entry) bool { return e.needed || t.pass-e.used < gracePasses })
}

func (t *Table) endPass(keep func(*entry) bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	maps.DeleteFunc(t.entries, func(_ slot, e *entry) bool { return !keep(e) })
	t.pass++
}
