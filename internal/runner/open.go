package runner

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"

	"pathfinder/internal/config"
	"pathfinder/internal/crash"
	"pathfinder/internal/stage"
)

// open readies the block for work. It is called at each miss, and acts at the first.
func (j *job) open(ctx context.Context) error {
	j.opening.Do(func() { j.openErr = j.acquire(ctx) })
	return j.openErr
}

func (j *job) acquire(ctx context.Context) error {
	if j.planning && !j.rehearsed() {
		j.worked.Store(true)
		return errUnknown
	}
	if j.Kind.IsHeavy() {
		j.awaitTurn()
		select {
		case j.heavy <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		j.undo(func() {
			debug.FreeOSMemory() // the next stage plans its memory by what is free
			<-j.heavy
		})
	}
	if j.Kind.Role == stage.Trains {
		j.lingering.RLock()
		j.undo(j.lingering.RUnlock)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if j.Kind.Role != stage.Serves {
		j.pause = j.counter.Work()
		j.showWork()
	}
	for _, s := range j.Services {
		if err := j.jobs[s.Block].open(ctx); err != nil {
			return fmt.Errorf("%s: %w", s.Block.Address(), err)
		}
	}
	if opener, ok := j.Value.(stage.Opener); ok {
		if err := opener.Open(ctx); err != nil {
			return err
		}
		j.cleanups = append(j.cleanups, opener.Close)
	}
	if j.planning {
		j.noteBudget()
	}
	return nil
}

func (j *job) undo(cleanup func()) {
	j.cleanups = append(j.cleanups, func() error { cleanup(); return nil })
}

func (j *job) close() (err error) {
	for _, cleanup := range slices.Backward(j.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

// awaitTurn keeps a stage from holding the machine while it waits for its input,
// unless no other stage could use the machine meanwhile.
func (j *job) awaitTurn() {
	inputs, others := make(chan struct{}), make(chan struct{})
	crash.Go(func() {
		_ = j.await(j.Inputs...) // if one failed, the shards that it did commit go on
		close(inputs)
	})
	crash.Go(func() {
		for _, other := range j.stages {
			if other != j && other.Kind.IsHeavy() && !other.follows(j) {
				<-other.done
			}
		}
		close(others)
	})
	select {
	case <-inputs:
	case <-others:
	}
}

// follows reports whether j needs the result of earlier, however indirectly.
func (j *job) follows(earlier *job) bool {
	return slices.Contains(j.pipeline.Only([]*config.Block{j.Block}), earlier.Block)
}
