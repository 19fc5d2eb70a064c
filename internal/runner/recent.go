package runner

import (
	"slices"
	"sync"

	"pathfinder/internal/dataset"
)

const maxRecentBytes = 24 << 20

// recentBatches is the bounded queue between stages: one that keeps up takes its
// batches from here, and one that lags reads them from the store.
type recentBatches struct {
	mu      sync.Mutex // guards all below
	entries []recentBatch
	bytes   int64
}

type recentBatch struct {
	hash  string
	batch dataset.Batch
	bytes int64
}

func (r *recentBatches) add(hash string, b dataset.Batch) {
	entry := recentBatch{hash: hash, batch: b}
	for _, column := range b.Columns() {
		entry.bytes += int64(column.Data().SizeInBytes())
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries, r.bytes = append(r.entries, entry), r.bytes+entry.bytes
	for r.bytes > maxRecentBytes {
		r.bytes -= r.entries[0].bytes
		r.entries = slices.Delete(r.entries, 0, 1)
	}
}

func (r *recentBatches) find(hash string) dataset.Batch {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.entries {
		if e.hash == hash {
			return e.batch
		}
	}
	return nil
}
