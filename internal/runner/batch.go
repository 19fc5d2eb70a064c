package runner

import (
	"context"
	"encoding/json"
	"math"
	"slices"

	"pathfinder/internal/config"
	"pathfinder/internal/dataset"
	"pathfinder/internal/executor"
	"pathfinder/internal/stage"
)

// shardsPerStart is the least that a card loads a model for while input is still coming.
const shardsPerStart = 8

// batcher runs a Batcher or a Piper. Each shard is an action, but those that are
// missing are computed in waves, so that one start of a model serves many.
type batcher struct {
	*job
	held []*slot // in order, from the first that has not been passed on
}

// slot is a shard's place in the output.
type slot struct {
	input  part
	key    dataset.Digest
	output *part
}

func (j *job) batch(ctx context.Context) error {
	b := &batcher{job: j}
	var missing []*slot
	for input := range j.inputParts() {
		j.counter.Expect(j.expectedRows())
		if s := b.lookUp(input); s.output == nil {
			missing = append(missing, s)
		}
		if len(missing) > 0 && len(missing) >= j.wave() {
			if err := b.compute(ctx, missing); err != nil {
				return err
			}
			missing = nil
		}
		b.release()
	}
	if err := b.compute(ctx, missing); err != nil {
		return err
	}

	upstream := j.await(j.Inputs...)
	if j.infers() {
		if err := b.releaseConformed(ctx, upstream == nil); err != nil {
			return err
		}
	}
	return j.endRows(ctx, upstream)
}

func (b *batcher) lookUp(input part) *slot {
	s := &slot{input: input, key: b.action("shard", input.Shard)}
	b.held = append(b.held, s)
	var output part
	switch {
	case !input.isDraft() && b.recall(s.key, &output) && b.intact(output):
		b.counter.Skip(input.Rows)
		s.output = &output
	case b.planning:
		b.worked.Store(true)
		b.forecast.add(input.Rows, stage.Estimate{})
		s.output = new(b.draft(input))
	}
	return s
}

// wave is how many missing shards are worth starting on before the rest are seen.
func (j *job) wave() int {
	_, pipes := j.Value.(stage.Piper)
	switch queue := j.workQueue(); {
	case j.executor.Inherited(j.dir()), queue != nil && (queue == j.Cluster || j.hasWholeInput()):
		return math.MaxInt
	case queue != nil:
		return shardsPerStart * queue.Grant(j.Resources).MaxTasks
	case pipes:
		return maxPipedShards
	default:
		return 1
	}
}

func (j *job) hasWholeInput() bool {
	return !slices.ContainsFunc(j.Inputs, func(b *config.Block) bool { _, final := j.jobs[b].feed.size(); return !final })
}

// compute fills slots, through jobs if there are any, and else in this process.
func (b *batcher) compute(ctx context.Context, slots []*slot) error {
	if len(slots) == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	if b.workQueue() != nil || b.executor.Inherited(b.dir()) {
		if err := b.delegate(ctx, b.errandFor(slots)); err != nil {
			return err
		}
	}
	if slots = slices.DeleteFunc(slots, func(s *slot) bool { return s.output != nil }); len(slots) == 0 {
		return nil
	}
	inputs := make([]part, len(slots))
	for i, s := range slots {
		inputs[i] = s.input
	}
	if err := b.open(ctx); err != nil {
		return err
	}
	defer b.counter.Work()()
	b.pause() // from here the clock runs only while a shard is in hand
	return b.computeShards(ctx, inputs, b.counter.Advance, func(i int, output part) error { return b.commit(output, slots[i]) })
}

func (b *batcher) errandFor(slots []*slot) errand {
	e := errand{begin: func() error { return nil }}
	byKey := map[string][]*slot{} // two inputs may have a shard in common
	for _, s := range slots {
		key := s.key.String()
		if byKey[key] == nil {
			e.pieces, e.inputs = append(e.pieces, newPiece(s.key, s.input.Rows, s.input)), append(e.inputs, s.input)
		}
		byKey[key] = append(byKey[key], s)
	}
	e.accept = func(key string, data json.RawMessage) (bool, error) {
		var output part
		if err := json.Unmarshal(data, &output); err != nil || !b.intact(output) {
			return false, err
		}
		return true, b.commit(output, byKey[key]...)
	}
	counted := 0
	e.count = func(p executor.Progress) {
		if p.Done != counted {
			b.counter.Advance(p.Done - counted)
			counted = p.Done
		}
	}
	return e
}

// commit fills slots that have one key.
func (b *batcher) commit(output part, slots ...*slot) error {
	if err := b.record(slots[0].key, output); err != nil {
		return err
	}
	for _, s := range slots {
		s.output = &output
	}
	b.release()
	return nil
}

// release passes on the shards that are ready, unless their columns are yet to be settled.
func (b *batcher) release() {
	for !b.infers() && len(b.held) > 0 && b.held[0].output != nil {
		b.emit(*b.held[0].output)
		b.held = b.held[1:]
	}
}

// releaseConformed passes on every shard of a stage that infers its columns.
func (b *batcher) releaseConformed(ctx context.Context, whole bool) (err error) {
	var parts []part
	for _, s := range b.held {
		parts = append(parts, *s.output)
	}
	if whole && !slices.ContainsFunc(parts, part.isDraft) {
		parts, err = b.conform(ctx, parts)
	} else if !b.planning {
		return nil
	}
	b.announceColumns()
	for _, p := range parts {
		b.emit(p)
	}
	return err
}
