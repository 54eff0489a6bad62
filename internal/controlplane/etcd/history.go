package etcd

import (
	"context"
	"time"
)

// historyBytes is how much history is kept at least. The API server compacts
// what is five minutes old, but five minutes of heavy writing can be gigabytes.
const historyBytes = 32 << 20

// limitHistory compacts each time that the database has grown by historyBytes,
// up to the revision that was current at the previous compaction.
func (m *Member) limitHistory(ctx context.Context) {
	server := m.etcd.Server
	revision, size := server.KV().Rev(), server.Backend().SizeInUse()
	ticks := time.Tick(time.Second)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		inUse := server.Backend().SizeInUse()
		if size = min(size, inUse); inUse-size >= historyBytes {
			// It fails if the API server has compacted further, which is fine.
			_, _ = m.Client.Compact(ctx, revision)
			revision, size = server.KV().Rev(), inUse
		}
	}
}
