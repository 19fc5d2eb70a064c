package runner

import (
	"iter"
	"slices"
	"sync"
)

// feed lists a stage's parts in order as they are committed. It holds only their
// names, so a slow reader costs no memory and never blocks a fast one.
type feed struct {
	mu      sync.Mutex // guards all below
	parts   []part
	rows    int
	closed  bool
	changed sync.Cond
}

func newFeed() *feed {
	f := new(feed)
	f.changed.L = &f.mu
	return f
}

func (f *feed) add(p part) {
	f.change(func() { f.parts, f.rows = append(f.parts, p), f.rows+p.Rows })
}

func (f *feed) close() { f.change(func() { f.closed = true }) }

func (f *feed) change(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
	f.changed.Broadcast()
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
		f.changed.Wait()
	}
	return f.parts[i], true
}

// emit passes on the job's next part.
func (j *job) emit(p part) {
	j.result.Parts = append(j.result.Parts, p)
	j.feed.add(p)
}
