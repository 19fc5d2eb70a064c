package cpu

import (
	"sync/atomic"
	"time"

	"github.com/sourcegraph/conc/panics"

	"pathfinder/kernels"
)

// apart keeps the fields around it in different pairs of cache lines.
type apart [128]byte

// worker is one thread's own state.
type worker struct {
	*instructionSet
	id int

	_ apart
	// next is the first task not yet taken from this worker's share, unless it
	// lies before the share. Others take from it once their own is done.
	next atomic.Int64
	_    apart
	bed  bed
	_    apart

	tile   tile
	kernel func(*tile)
	held   held
	rows   [5]scratch // F32 copies of rows
	edge   scratch    // a tile that overhangs its matrix
	even   scratch    // rows padded to whole words
	block  [8]scratch // attention's matrices
}

// pool runs jobs on the caller's thread, as worker 0, and on workers that stay awake
// between them, since a decoding step is hundreds of jobs of a few microseconds.
//
// A job waits for its tasks and never for a thread: the share of one that is asleep,
// or that the system has set aside, is done by the others.
type pool struct {
	workers []*worker
	divert  func(n int, task func(w *worker, i int)) // takes every job instead, to measure it

	_      apart
	job    atomic.Pointer[job]
	closed atomic.Bool
	_      apart
	undone atomic.Int64 // of the job's tasks
}

// job is a call of run. Tasks are numbered on from one job to the next, so
// starting a job writes to no worker, and a late worker finds nothing to take.
type job struct {
	task     func(w *worker, i int)
	first, n int64
	threads  int
	failure  panics.Catcher
}

// share returns the first of n tasks that worker id begins with, when threads share them.
func share(n, id, threads int) int { return n * id / threads }

func newPool(set *instructionSet, threads int) *pool {
	p := &pool{}
	p.job.Store(&job{})
	for id := range threads {
		p.workers = append(p.workers, &worker{instructionSet: set, id: id, bed: bed{alarm: make(chan struct{}, 1)}})
	}
	for _, w := range p.workers[1:] {
		go p.serve(w)
	}
	return p
}

func (p *pool) close() {
	p.closed.Store(true)
	for _, w := range p.workers {
		w.bed.wake()
	}
}

func (p *pool) serve(w *worker) {
	for last := (*job)(nil); !p.closed.Load(); {
		if j := p.job.Load(); j != last && w.id < j.threads {
			p.work(w, j)
			last = j
		}
		w.bed.await(func() bool {
			j := p.job.Load()
			return j != last && w.id < j.threads || p.closed.Load()
		})
	}
}

// work does w's own share in order, and then what is left of the others'.
func (p *pool) work(w *worker, j *job) {
	for turn := 0; turn < j.threads && p.undone.Load() > 0; {
		var done int64
		j.failure.Try(func() { // after a panic, the same share is taken up again
			owner := p.workers[(w.id+turn)%j.threads]
			for i, ok := j.take(owner); ok; i, ok = j.take(owner) {
				done++
				j.task(w, i)
			}
			turn++
		})
		if done > 0 && p.undone.Add(-done) == 0 {
			p.workers[0].bed.wake()
		}
	}
}

// take claims the next task in owner's share.
func (j *job) take(owner *worker) (i int, ok bool) {
	from, to := share(int(j.n), owner.id, j.threads), share(int(j.n), owner.id+1, j.threads)
	for {
		next := owner.next.Load()
		if i = int(max(next-j.first, int64(from))); i >= to {
			return 0, false
		}
		if owner.next.CompareAndSwap(next, j.first+int64(i)+1) {
			return i, true
		}
	}
}

// run calls task for each i below n, and waits. A task's panic becomes the
// caller's, once no thread is using the caller's memory.
func (p *pool) run(n int, task func(w *worker, i int)) {
	switch {
	case p.divert != nil:
		p.divert(n, task)
		return
	case n == 1:
		task(p.workers[0], 0)
		return
	}
	last := p.job.Load()
	j := &job{task: task, first: last.first + last.n, n: int64(n), threads: min(n, len(p.workers))}
	p.undone.Store(j.n)
	p.job.Store(j)
	for _, w := range p.workers[:j.threads] {
		w.bed.wake()
	}
	p.work(p.workers[0], j)
	p.workers[0].bed.await(func() bool { return p.undone.Load() == 0 })
	j.failure.Repanic()
}

// taskSize is the number of elements that is worth handing to another thread.
const taskSize = 4096

// each calls task for each i below n, where one call handles about size elements.
func (p *pool) each(n, size int, task func(w *worker, i int)) {
	tasks := kernels.CeilDiv(n, kernels.CeilDiv(taskSize, size))
	if threads := len(p.workers); tasks > threads {
		tasks = min(kernels.RoundUp(tasks, threads), n)
	}
	p.run(tasks, func(w *worker, t int) {
		for i, end := share(n, t, tasks), share(n, t+1, tasks); i < end; i++ {
			task(w, i)
		}
	})
}

// patience is how long a thread spins before it sleeps: a few times what waking it
// costs. On a busy machine, its core then goes to the thread that it waits for.
const patience = 200 * time.Microsecond

// bed is where one thread waits for others.
type bed struct {
	asleep atomic.Bool
	alarm  chan struct{}
}

// await returns once ready holds. Whoever makes it hold then calls wake.
func (b *bed) await(ready func() bool) {
	if ready() {
		return
	}
	for start := time.Now(); time.Since(start) < patience; {
		if ready() {
			return
		}
	}
	for b.asleep.Store(true); !ready(); b.asleep.Store(true) {
		<-b.alarm
	}
	b.asleep.Store(false)
}

func (b *bed) wake() {
	if b.asleep.Load() && b.asleep.Swap(false) {
		select {
		case b.alarm <- struct{}{}:
		default:
		}
	}
}
