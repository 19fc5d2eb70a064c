package runner

import (
	"context"
	"errors"
	"slices"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
)

// maxPipedShards bounds the memory that a Piper takes, and the work that a crash loses.
const maxPipedShards = 64

// computeShards is the work of an open Batcher or Piper, in whichever process it
// runs. It stores each shard's output, and then hands it to done.
func (j *job) computeShards(ctx context.Context, inputs []part, advance func(int), done func(i int, output part) error) error {
	work, size := j.batchOne, 1
	if piper, ok := j.Value.(stage.Piper); ok {
		work, size = piper.Pipe, maxPipedShards
	}
	finished := 0
	for group := range slices.Chunk(inputs, size) {
		var shards []dataset.Batch
		for _, p := range group {
			rows, err := j.load(ctx, p.Shard)
			if err != nil {
				return err
			}
			shards = append(shards, j.inputColumns.Join(rows))
		}
		results, err := work(ctx, shards, advance)
		if err != nil {
			return err
		}
		for i, result := range results {
			output, err := j.putResult(shards[i], result)
			if err != nil {
				return err
			}
			if err := done(finished, output); err != nil {
				return err
			}
			finished++
		}
	}
	return nil
}

func (j *job) batchOne(ctx context.Context, shards []dataset.Batch, advance func(int)) ([]stage.Piped, error) {
	task, err := j.Kind.Start(j.Value, shards[0])
	if err != nil {
		return nil, err
	}
	outcomes, err := task.Batch(ctx, advance)
	if err != nil {
		return nil, err
	}
	return []stage.Piped{{Rows: j.Schema.Join(shards[0], task.Columns()), Outcomes: outcomes}}, nil
}

func (j *job) putResult(input dataset.Batch, result stage.Piped) (part, error) {
	ids, err := dataset.Decode[identified](input)
	if err != nil {
		return part{}, err
	}
	var drops []dataset.Drop
	var unkept []int
	for i, outcome := range result.Outcomes {
		if d, ok := errors.AsType[*stage.Dropped](outcome); ok {
			drops, unkept = append(drops, d.Of(ids[i].ID)), append(unkept, i)
		} else if outcome != nil {
			return part{}, outcome
		}
	}
	kept, err := dataset.Without(result.Rows, unkept)
	if err != nil {
		return part{}, err
	}
	return j.put(kept, drops)
}
