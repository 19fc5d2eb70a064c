package stage

import (
	"context"
	"fmt"

	"pathfinder/internal/dataset"
)

// Kind is a kind of block with its row types erased, as config and the runner
// see it. Stages make theirs with the functions below, each of which takes a
// function that returns a new block with its defaults set.
type Kind struct {
	Spec
	Role   Role
	New    func() any
	Needs  []string       // the columns that every input must have
	Adds   dataset.Schema // the columns that it adds or replaces
	MayAdd dataset.Schema // and those that only a [Carrier]'s data can tell of

	// Served is the kind that a block is instead, if its setting ServedBy refers to
	// a service. It has the same name, and may have another role.
	Served   *Kind
	ServedBy string

	// Read runs a Reader.
	Read func(ctx context.Context, block any, limit int, to ShardSink) error
	// Start decodes a shard for a Mapper or a Batcher.
	Start func(block any, shard dataset.Batch) (Task, error)
	// Collect starts an empty training set for a Trainer.
	Collect func(block any) TrainingSet
}

// OrServed returns k with its [Kind.Served] set.
func (k Kind) OrServed(setting string, served Kind) Kind {
	k.ServedBy, k.Served = setting, &served
	return k
}

// Role says how the runner drives a kind.
type Role int

// The roles, one for each interface that a block can have.
const (
	Serves Role = iota
	Reads
	Maps
	Batches
	Trains
)

// MakesRows reports whether the kind's output is a data set.
func (k *Kind) MakesRows() bool { return k.Role != Serves && k.Role != Trains }

// IsHeavy reports whether the kind is compute-heavy: its stages take turns on a device, or go to a cluster.
func (k *Kind) IsHeavy() bool { return k.Role == Batches || k.Role == Trains }

// Task is the work on one shard. A Mapper's has Row, and a Batcher's has Batch.
type Task struct {
	Row      func(ctx context.Context, i int) error
	Forecast func(ctx context.Context, i int) Estimate // only a Forecaster's
	Batch    func(ctx context.Context, advance func(rows int)) (outcomes []error, err error)
	Columns  func() dataset.Batch // the new columns of all rows, once they are done
}

// ServiceKind describes a Service.
func ServiceKind(spec Spec, fresh func() Service) Kind {
	return Kind{Spec: spec, Role: Serves, New: func() any { return fresh() }}
}

// MapperKind describes a Mapper.
func MapperKind[In, Out any](spec Spec, fresh func() Mapper[In, Out]) Kind {
	return shardKind(spec, Maps, fresh, func(m Mapper[In, Out], in []In, out []Out) Task {
		task := Task{Row: func(ctx context.Context, i int) (err error) {
			out[i], err = m.Row(ctx, in[i])
			return err
		}}
		if f, ok := m.(Forecaster[In]); ok {
			task.Forecast = func(ctx context.Context, i int) Estimate { return f.Forecast(ctx, in[i]) }
		}
		return task
	})
}

// BatcherKind describes a Batcher.
func BatcherKind[In, Out any](spec Spec, fresh func() Batcher[In, Out]) Kind {
	return shardKind(spec, Batches, fresh, func(b Batcher[In, Out], in []In, out []Out) Task {
		return Task{Batch: func(ctx context.Context, advance func(int)) ([]error, error) {
			results, err := b.Batch(ctx, in, advance)
			if err != nil {
				return nil, err
			}
			if len(results) != len(in) {
				return nil, fmt.Errorf("%s gave %d results for %d rows", spec.Name, len(results), len(in))
			}
			outcomes := make([]error, len(in))
			for i, r := range results {
				out[i], outcomes[i] = r.Row, r.Err
			}
			return outcomes, nil
		}}
	})
}

func shardKind[Block, In, Out any](spec Spec, role Role, fresh func() Block, bind func(Block, []In, []Out) Task) Kind {
	return Kind{
		Spec: spec, Role: role,
		New:   func() any { return fresh() },
		Needs: dataset.Required[In](),
		Adds:  dataset.SchemaOf[Out](),
		Start: func(block any, shard dataset.Batch) (Task, error) {
			in, err := dataset.Decode[In](shard)
			if err != nil {
				return Task{}, err
			}
			out := make([]Out, len(in))
			task := bind(block.(Block), in, out)
			task.Columns = func() dataset.Batch { return dataset.Encode(out) }
			return task, nil
		},
	}
}
