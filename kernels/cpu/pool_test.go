package cpu

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sourcegraph/conc/panics"
)

func TestPoolRunsEachTaskOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, threads := range []int{1, 2, 5, 64} {
		p := newPool(instructionSets[0], threads)
		for job := range 1000 {
			if job%100 == 0 {
				time.Sleep(2 * patience)
			}
			counts := make([]atomic.Int32, random.IntN(150))
			p.each(len(counts), 1+random.IntN(2*taskSize), func(_ *worker, i int) { counts[i].Add(1) })
			for i := range counts {
				if n := counts[i].Load(); n != 1 {
					t.Fatalf("on %d threads, job %d ran task %d %d times", threads, job, i, n)
				}
			}
		}
		p.close()
	}
}

// together runs a task on every thread of p at once. It hangs if one stays asleep.
func together(p *pool, task func(w *worker)) {
	var arrived sync.WaitGroup
	arrived.Add(len(p.workers))
	p.run(len(p.workers), func(w *worker, _ int) {
		arrived.Done()
		arrived.Wait()
		task(w)
	})
}

func TestSleepingThreadsWake(t *testing.T) {
	p := newPool(instructionSets[0], 4)
	defer p.close()
	for job := range 40 {
		var done atomic.Int32
		time.Sleep(time.Duration(job) * patience / 10)
		together(p, func(w *worker) {
			time.Sleep(time.Duration(w.id) * patience) // so the caller sleeps too
			done.Add(1)
		})
		if done.Load() != 4 {
			t.Fatalf("job %d returned after %d of its 4 tasks", job, done.Load())
		}
	}
}

func TestAStalledThreadsShareIsDoneByOthers(*testing.T) {
	const tasks = 100
	p := newPool(instructionSets[0], 3)
	defer p.close()
	for stalled := range tasks {
		var others sync.WaitGroup
		others.Add(tasks - 1)
		p.run(tasks, func(_ *worker, i int) {
			if i == stalled {
				others.Wait() // for ever, if the rest of this share waits for it
			} else {
				others.Done()
			}
		})
	}
}

func TestATasksPanicIsTheCallers(t *testing.T) {
	p := newPool(instructionSets[0], 3)
	defer p.close()
	for culprit := range p.workers {
		var finished atomic.Int32
		caught := panics.Try(func() {
			together(p, func(w *worker) {
				if w.id == culprit {
					panic("a bug")
				}
				time.Sleep(time.Millisecond)
				finished.Add(1)
			})
		})
		if caught == nil || caught.Value.(*panics.Recovered).Value != "a bug" || finished.Load() != 2 {
			t.Errorf("thread %d panicked: the caller caught %v after %d of the 2 other tasks", culprit, caught, finished.Load())
		}
	}
}
