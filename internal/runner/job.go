package runner

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"pathfinder/internal/config"
	"pathfinder/internal/crash"
	"pathfinder/internal/dataset"
	"pathfinder/internal/runner/progress"
	"pathfinder/internal/stage"
)

// errUpstream is why a stage cannot finish when one before it did not.
var errUpstream = errors.New("an earlier stage did not finish")

// job is one block in one run.
type job struct {
	*config.Block
	*run
	forced bool

	outdated bool // a file that a source consulted, such as an image, has changed

	preparing, opening, showing sync.Once
	prepareErr                  error
	openErr                     error
	key                         map[string]string // all that decides the output, rows aside
	facts                       stage.Facts
	cleanups                    []func() error // what close must undo, last first

	feed    *feed // the shards so far, if the stage makes rows
	counter *progress.Counter
	meter   stage.Meter
	actions sync.Map     // the keys that it has looked up
	worked  atomic.Bool  // something was computed, or in a plan would be
	kept    atomic.Value // the name of the folder of a training's checkpoints
	pause   func()       // ends the spell of work that opening began

	inputColumns    dataset.Schema // of all its inputs together
	inferred        dataset.Schema // in place of Schema, if its output had to show them
	columnsKnown    chan struct{}
	announceColumns func() // closes columnsKnown

	// These are a plan's.
	blind    bool  // its key cannot be made, as its model is not known
	doubt    error // why not, unless that model is yet to be trained
	forecast forecast
	exposure Exposure // a service's

	// These may be read once done is closed.
	done    chan struct{}
	result  result
	outcome Outcome
	step    Step
	failure error // only if the fault is this stage's own
}

// result is what a stage has made, whole or in part.
type result struct {
	Parts   []part
	Model   []dataset.File
	Summary *summary
	step    dataset.Step // from publishing on
	hash    string       // of the rows or the model; set only if the result is whole
}

func newJob(r *run, b *config.Block) *job {
	unit := "row"
	if b.Kind.Role == stage.Trains {
		unit = "step"
	}
	known := make(chan struct{})
	return &job{
		Block: b, run: r, feed: newFeed(),
		columnsKnown: known, announceColumns: sync.OnceFunc(func() { close(known) }),
		forced:  slices.Contains(r.Force, b),
		counter: progress.NewCounter(unit),
		done:    make(chan struct{}),
		outcome: Outcome{Address: b.Address(), Status: Skipped},
	}
}

// fault is an error that stopped the run, and the job that met it.
type fault struct {
	job *job
	error
}

// halt stops the whole run if err is not nil. Only the first fault is reported:
// the others follow from it.
func (j *job) halt(err error) {
	if err != nil {
		j.stop(&fault{j, err})
	}
}

// attach returns the context in which the block does its work.
func (j *job) attach(ctx context.Context) context.Context {
	mode := stage.Mode{Stage: j.Address(), Planning: j.planning, Refresh: j.Refresh && j.forced}
	return mode.Attach(j.meter.Attach(j.site(ctx)))
}

func (j *job) execute(ctx context.Context) {
	defer close(j.done)
	defer j.keepState()()
	err := crash.Catch(func() error { return j.produce(ctx) })
	j.announceColumns()
	j.feed.close()
	if err == nil && !j.planning {
		j.executor.Supersede(j.dir(), j.candidateQueue(), j.env().Logf)
		err = j.publish()
	}
	if !errors.Is(err, errUpstream) && !errors.Is(err, errUnfinished) && !errors.Is(err, errUnknown) {
		j.halt(err)
	}
	if closeErr := j.close(); closeErr != nil {
		j.halt(closeErr)
		err = errors.Join(err, closeErr)
	}
	j.conclude(ctx, err)
}

func (j *job) produce(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := j.inheritColumns(); err != nil {
		return err
	}
	if j.Kind.Role != stage.Reads && !j.infers() {
		j.announceColumns()
	}
	for _, m := range j.Models {
		if m.From == nil {
			continue
		}
		if err := j.await(m.From); err != nil && !j.planning {
			return err
		} else if err != nil {
			j.blind = true
		}
	}
	if err := j.prepare(ctx); err != nil {
		return err
	}
	switch j.Kind.Role {
	case stage.Reads:
		j.announceColumns()
		return j.read(ctx)
	case stage.Batches:
		return j.batch(ctx)
	case stage.Trains:
		return j.train(ctx)
	default:
		return j.transform(ctx)
	}
}

// await waits for stages to end, and fails unless all their results are whole.
func (j *job) await(blocks ...*config.Block) (err error) {
	for _, b := range blocks {
		if <-j.jobs[b].done; j.jobs[b].result.hash == "" {
			err = errUpstream
		}
	}
	return err
}
