package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/dustin/go-humanize/english"
	"github.com/sourcegraph/conc/pool"
	"github.com/sourcegraph/conc/stream"

	"pathfinder/internal/crash"
	"pathfinder/internal/stage"
)

// maxOpenShards bounds memory when one slow row holds up each of many shards.
const maxOpenShards = 8

// errUnfinished fails a stage without stopping the run.
var errUnfinished = errors.New("run again to retry")

// transformer runs a Mapper. Each shard is an action. Shards overlap,
// so that the slowest row of one does not idle the workers, and leave in order.
//
// It goes through its input in rounds. Between two, its services settle what is
// pending, and the next replays the shards that waited.
type transformer struct {
	*job
	rejections *rejections
	shards     *stream.Stream // of this round
	workers    *pool.Pool     // from the first miss

	// During a round only the stream's callbacks, which run one at a time, touch these.
	held       []attempt // in order, from the first that cannot be passed on yet
	unfinished int
	firstFault error
}

// attempt is what came of one try at a shard.
type attempt struct {
	input   part
	output  []part // one, if it is committed; in a plan, perhaps a draft too
	pending bool   // it is to be replayed
	tally   tally
	faults  []error // the passing ones
}

func (j *job) transform(ctx context.Context) error {
	t := &transformer{job: j, rejections: newRejections(j)}
	t.round(ctx, func(yield func(attempt) bool) {
		for input := range j.inputParts() {
			if j.counter.Expect(j.expectedRows()); !yield(attempt{input: input, pending: true}) {
				return
			}
		}
	})
	for ctx.Err() == nil && slices.ContainsFunc(t.held, func(a attempt) bool { return a.pending }) {
		j.halt(crash.Catch(func() error { return t.replay(ctx) }))
	}
	if t.workers != nil {
		t.workers.Wait()
	}

	upstream := j.await(j.Inputs...)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if err := t.rejections.final(); err != nil {
		return err
	}
	t.release()
	if t.unfinished > 0 {
		return fmt.Errorf("%s did not finish, the first with a %w; %w", english.Plural(t.unfinished, "row", ""), t.firstFault, errUnfinished)
	}
	return j.endRows(ctx, upstream)
}

// round tries each shard that is pending, and keeps the others in their places.
func (t *transformer) round(ctx context.Context, attempts iter.Seq[attempt]) {
	t.shards = stream.New().WithMaxGoroutines(maxOpenShards)
	defer t.shards.Wait()
	for a := range attempts {
		switch {
		case ctx.Err() != nil:
			return
		case a.pending:
			t.rejections.retract(a.tally)
			t.halt(crash.Catch(func() error { return t.start(ctx, a.input) }))
		default:
			t.queue(func() attempt { return a })
		}
	}
}

// queue runs finish beside the other shards', and takes its attempt in order.
func (t *transformer) queue(finish func() attempt) {
	t.shards.Go(func() stream.Callback {
		a := finish()
		return func() {
			t.held = append(t.held, a)
			t.release()
		}
	})
}

// release passes on the shards that are ready. It passes none while too many rows
// are rejected, so that later stages do not pay for a run that is about to stop.
func (t *transformer) release() {
	for len(t.held) > 0 && !t.held[0].pending && !t.rejections.excessive() {
		a := t.held[0]
		t.held = t.held[1:]
		for _, p := range a.output {
			t.emit(p)
		}
		if len(a.faults) > 0 {
			t.unfinished, t.firstFault = t.unfinished+len(a.faults), cmp.Or(t.firstFault, a.faults[0])
		}
	}
}

// replay has the services settle what is pending, and then runs the next round.
func (t *transformer) replay(ctx context.Context) error {
	if err := t.settle(ctx); err != nil {
		return err
	}
	waiting, rows := t.held, 0
	for _, a := range waiting {
		if a.pending {
			rows += a.input.Rows
		}
	}
	t.counter.Restart("row", rows)
	t.held = nil
	t.round(ctx, slices.Values(waiting))
	return nil
}

func (t *transformer) settle(ctx context.Context) error {
	defer t.counter.Work()()
	t.counter.Restart("request", 0)
	err := errors.New("its rows are pending, and it has no service to settle them")
	for _, s := range t.Services {
		if settler, ok := s.Block.Value.(stage.Settler); ok {
			if err = settler.Settle(ctx, t.counter.Set); err != nil {
				return err
			}
		}
	}
	return err
}
