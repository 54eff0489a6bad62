package check

import (
	"crypto/sha256"
	"fmt"
	"sync"

	"github.com/crdkit/crdkit/internal/verdict/dryrun"
	"github.com/crdkit/crdkit/internal/workspace/app"
	"github.com/crdkit/crdkit/internal/workspace/fetch/remote"
)

type digest = [sha256.Size]byte

func digestOf(parts ...any) digest { return sha256.Sum256(fmt.Appendf(nil, "%q", parts)) }

// cache is what a Checker keeps from one check to the next. It holds nothing that has
// a position, so a finding is always worked out afresh.
type cache struct {
	options     string
	server      *dryrun.Server
	apps        app.Cache
	definitions memo[*dryrun.Definition]
	// valid holds the verdicts on documents that have only valid objects, and no findings.
	valid memo[cachedVerdicts]

	fetcher *remote.Cache
	// fetchProgress is that of the current check.
	fetchProgress func(done, total int64)
}

type cachedVerdicts struct {
	verdicts []verdict
	// definitions is the digest of the CRDs of the objects' API groups.
	definitions digest
}

func newCache(options Options) *cache { return &cache{options: describe(options)} }

func (c *cache) isFor(options Options) bool { return c != nil && c.options == describe(options) }

func describe(options Options) string {
	options.Stdin, options.Progress, options.FetchProgress = nil, nil, nil
	return fmt.Sprintf("%#v", options)
}

// sweep drops what the last check did not use, so memory does not grow with the number of checks.
func (c *cache) sweep() {
	c.apps.Sweep()
	c.definitions.sweep()
	c.valid.sweep()
}

// memo is a map that is safe for concurrent use, and forgets what is not used.
type memo[T any] struct {
	mutex        sync.Mutex
	recent, aged map[digest]T
}

func (m *memo[T]) get(key digest) (value T, ok bool) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if value, ok = m.recent[key]; !ok {
		if value, ok = m.aged[key]; ok {
			m.recent[key] = value
		}
	}
	return value, ok
}

func (m *memo[T]) put(key digest, value T) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	if m.recent == nil {
		m.recent = map[digest]T{}
	}
	m.recent[key] = value
}

func (m *memo[T]) sweep() { m.aged, m.recent = m.recent, map[digest]T{} }
