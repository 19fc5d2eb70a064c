package stage

import (
	"context"

	"pathfinder/internal/dataset"
)

// Piper works on many shards at once, and on whole rows, whose columns no struct
// names. It is compute-heavy, as a Batcher is.
type Piper interface {
	// Columns returns those that it adds. If it is open it may add others, and then
	// the next stage waits until all of its shards have shown what they are.
	Columns() (added dataset.Schema, open bool)

	// Pipe takes shards of one schema, and returns a result for each. What becomes of
	// a row must not depend on the others, since any shards may be given together.
	Pipe(ctx context.Context, shards []dataset.Batch, advance func(rows int)) ([]Piped, error)
}

// Piped is what became of a shard.
type Piped struct {
	Rows     dataset.Batch // all of them, with all their columns
	Outcomes []error       // for each: nil, or made by [Filter] or [Reject]
}

// PiperKind describes a Piper.
func PiperKind(spec Spec, fresh func() Piper) Kind {
	return Kind{Spec: spec, Role: Batches, New: func() any { return fresh() }, Needs: []string{"id"}}
}
