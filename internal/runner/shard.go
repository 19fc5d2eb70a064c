package runner

import (
	"context"
	"errors"
	"sync"

	"github.com/sourcegraph/conc/pool"

	"pathfinder/internal/crash"
	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
)

// shardWork is a shard in hand.
type shardWork struct {
	input    part
	key      dataset.Digest
	rows     dataset.Batch
	ids      []identified
	task     stage.Task
	outcomes []error         // one for each row
	receipts []stage.Receipt // as many, if the block works row by row
	working  sync.WaitGroup  // until the outcomes are whole
}

type identified struct {
	ID string `json:"id"`
}

// start returns when all of a shard's rows have been handed out.
func (t *transformer) start(ctx context.Context, input part) error {
	w := &shardWork{input: input, key: t.action("shard", input.Shard)}
	var cached part
	if !input.isDraft() && t.recall(w.key, &cached) && t.intact(cached) {
		t.counter.Skip(input.Rows)
		t.rejections.addStored(cached)
		t.queue(func() attempt { return attempt{input: input, output: []part{cached}} })
		return nil
	}
	if err := t.rejections.early(); err != nil {
		return err
	}

	t.forecast.add(input.Rows, stage.Estimate{})
	err := t.open(ctx)
	if errors.Is(err, errUnknown) {
		t.queue(func() attempt { return attempt{input: input, output: []part{t.draft(input)}} })
		return nil
	}
	if err != nil {
		return err
	}
	done := t.counter.Work()
	t.pause() // from here the clock runs only while a shard is in hand
	if err := t.take(ctx, w); err != nil {
		return err
	}
	t.queue(func() attempt {
		defer done()
		w.working.Wait()
		a, err := t.finish(w)
		t.halt(err)
		return a
	})
	return nil
}

// take loads a shard and sets the block to work on it.
func (t *transformer) take(ctx context.Context, w *shardWork) (err error) {
	if w.rows, err = t.load(ctx, w.input.Shard); err != nil {
		return err
	}
	if w.input.isDraft() {
		w.rows = w.input.draftOf.Join(w.rows)
	}
	if w.ids, err = dataset.Decode[identified](w.rows); err != nil {
		return err
	}
	if w.task, err = t.Kind.Start(t.Value, w.rows); err != nil {
		return err
	}
	if w.input.isDraft() {
		t.handOut(ctx, w, foreseen(w.task))
	} else {
		t.handOut(ctx, w, w.task.Row)
	}
	return nil
}

// handOut gives each row to a worker.
func (t *transformer) handOut(ctx context.Context, w *shardWork, do func(ctx context.Context, i int) error) {
	if t.workers == nil {
		t.workers = pool.New().WithMaxGoroutines(max(1, t.Value.(interface{ Concurrency() int }).Concurrency()))
	}
	w.outcomes = make([]error, len(w.ids))
	w.receipts = make([]stage.Receipt, len(w.ids))
	w.working.Add(len(w.ids))
	for i, row := range w.ids {
		t.workers.Go(func() {
			defer w.working.Done()
			if w.outcomes[i] = ctx.Err(); w.outcomes[i] != nil {
				return
			}
			w.receipts[i].ID = row.ID
			ctx := w.receipts[i].Attach(ctx)
			// A run stops at once, so that no other row pays to learn the same.
			if w.outcomes[i] = crash.Catch(func() error { return do(ctx, i) }); isFatal(w.outcomes[i]) {
				t.halt(w.outcomes[i])
			} else {
				t.halt(t.rejections.add(row.ID, w.outcomes[i]))
			}
			t.counter.Advance(1)
		})
	}
}

func isFatal(outcome error) bool {
	_, dropped := errors.AsType[*stage.Dropped](outcome)
	_, pending := errors.AsType[*stage.Pending](outcome)
	return outcome != nil && !dropped && !pending && !errors.Is(outcome, stage.ErrPassing)
}

// finish commits a shard if every row has its final outcome.
func (t *transformer) finish(w *shardWork) (attempt, error) {
	a := attempt{input: w.input}
	var (
		drops            []dataset.Drop
		unkept, answered []int // positions: of the rows not in the output, and of those not pending
		estimate         stage.Estimate
	)
	for i, outcome := range w.outcomes {
		if isFatal(outcome) {
			return a, outcome
		}
		a.tally.add(outcome)
		if outcome != nil {
			unkept = append(unkept, i)
		}
		if pending, ok := errors.AsType[*stage.Pending](outcome); ok {
			estimate = estimate.Plus(pending.Estimate)
			continue
		}
		answered = append(answered, i)
		if d, ok := errors.AsType[*stage.Dropped](outcome); ok {
			drops = append(drops, d.Of(w.ids[i].ID))
		} else if outcome != nil {
			a.faults = append(a.faults, outcome)
		}
	}
	whole := len(answered) == len(w.outcomes)
	if a.pending = !whole && !t.planning; a.pending || len(a.faults) > 0 {
		return a, nil
	}

	kept, err := dataset.Without(t.Schema.Join(w.rows, w.task.Columns()), unkept)
	if err != nil {
		return a, err
	}
	p, err := t.put(kept, drops)
	if err != nil {
		return a, err
	}
	if whole {
		if p.Receipts, err = t.putReceipts(w.receipts); err != nil {
			return a, err
		}
		if err := t.record(w.key, p); err != nil {
			return a, err
		}
		a.output = []part{p}
		return a, nil
	}
	t.forecast.add(0, estimate)
	draft, err := t.draftWithout(w, answered)
	a.output = []part{p, draft}
	return a, err
}
