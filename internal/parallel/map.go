package parallel

import (
	"iter"
	"runtime"
	"sync/atomic"

	"github.com/sourcegraph/conc/stream"

	"pathfinder/internal/crash"
)

// Map yields what work makes of each item, in order. It works on all cores, and only a
// few items ahead of its reader. A result does not wait for the next item to come.
// A panic is its item's error, so that no result goes missing.
func Map[In, Out any](items iter.Seq[In], work func(In) (Out, error)) iter.Seq2[Out, error] {
	return func(yield func(Out, error) bool) {
		var stopped atomic.Bool
		results := stream.New().WithMaxGoroutines(runtime.GOMAXPROCS(0) + 1)
		defer results.Wait()
		for item := range items {
			if stopped.Load() {
				return
			}
			results.Go(func() stream.Callback {
				var out Out
				err := crash.Catch(func() (err error) {
					out, err = work(item)
					return err
				})
				return func() {
					if !stopped.Load() && !yield(out, err) {
						stopped.Store(true)
					}
				}
			})
		}
	}
}

// FlatMap is [Map] for work that makes many results of an item. It ends at the first error.
func FlatMap[In, Out any](items iter.Seq[In], work func(In) ([]Out, error)) iter.Seq2[Out, error] {
	return func(yield func(Out, error) bool) {
		for results, err := range Map(items, work) {
			if err != nil {
				yield(*new(Out), err)
				return
			}
			for _, out := range results {
				if !yield(out, nil) {
					return
				}
			}
		}
	}
}
