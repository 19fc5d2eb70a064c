package runner

import (
	"iter"
	"slices"
	"sync"

	"pathfinder/internal/dataset"
)

// feed lists a stage's parts in order as they are committed. It holds only their
// names, so a slow reader costs no memory and never blocks a fast one.
type feed struct {
	mu      sync.Mutex // guards all below
	parts   []part
	rows    int
	closed  bool
	changed chan struct{} // closed at the next change, if anyone waits
}

func (f *feed) add(p part) {
	f.change(func() { f.parts, f.rows = append(f.parts, p), f.rows+p.Rows })
}

func (f *feed) close() { f.change(func() { f.closed = true }) }

func (f *feed) change(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
	if f.changed != nil {
		close(f.changed)
		f.changed = nil
	}
}

func (f *feed) size() (rows int, final bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.rows, f.closed
}

func (f *feed) sofar() []part {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clip(f.parts)
}

// follow yields every part, waiting for each, until the feed is closed.
func (f *feed) follow() iter.Seq[part] {
	return func(yield func(part) bool) {
		for i := 0; ; i++ {
			if p, ok := f.at(i); !ok || !yield(p) {
				return
			}
		}
	}
}

func (f *feed) at(i int) (part, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i >= len(f.parts) {
		if f.closed {
			return part{}, false
		}
		if f.changed == nil {
			f.changed = make(chan struct{})
		}
		changed := f.changed
		f.mu.Unlock()
		<-changed
		f.mu.Lock()
	}
	return f.parts[i], true
}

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
