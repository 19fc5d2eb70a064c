package stage

import (
	"bytes"
	"context"
	"slices"

	"pathfinder/internal/dataset"
)

// TrainerKind describes a Trainer.
func TrainerKind[In any](spec Spec, fresh func() Trainer[In]) Kind {
	return Kind{
		Spec: spec, Role: Trains,
		New:     func() any { return fresh() },
		Needs:   dataset.Required[In](),
		Collect: func(block any) TrainingSet { return &trainingSet[In]{trainer: block.(Trainer[In])} },
	}
}

// TrainingSet gathers a Trainer's rows, in an order that their content decides.
type TrainingSet interface {
	Add(shard dataset.Batch) error
	// Digest covers the columns that the trainer reads, and no order of rows.
	Digest() dataset.Digest
	// Fetch calls a [RowFetcher].
	Fetch(ctx context.Context) error
	Train(ctx context.Context, dir string, report Reporter) error
}

type trainingSet[In any] struct {
	trainer Trainer[In]
	rows    []hashed[In]
}

type hashed[In any] struct {
	row    In
	digest dataset.Digest
}

func (s *trainingSet[In]) Add(shard dataset.Batch) error {
	rows, err := dataset.Decode[In](shard)
	for _, row := range rows {
		s.rows = append(s.rows, hashed[In]{row, dataset.Hash(row)})
	}
	return err
}

func (s *trainingSet[In]) sorted() (rows []In, digests []dataset.Digest) {
	slices.SortFunc(s.rows, func(a, b hashed[In]) int { return bytes.Compare(a.digest[:], b.digest[:]) })
	for _, h := range s.rows {
		rows, digests = append(rows, h.row), append(digests, h.digest)
	}
	return rows, digests
}

func (s *trainingSet[In]) Digest() dataset.Digest {
	_, digests := s.sorted()
	return dataset.Hash(digests)
}

func (s *trainingSet[In]) Fetch(ctx context.Context) error {
	fetcher, ok := s.trainer.(RowFetcher[In])
	if !ok {
		return nil
	}
	rows, _ := s.sorted()
	return fetcher.FetchFor(ctx, rows)
}

func (s *trainingSet[In]) Train(ctx context.Context, dir string, report Reporter) error {
	rows, _ := s.sorted()
	return s.trainer.Train(ctx, rows, dir, report)
}

// Trainer makes a model from its whole input. It is compute-heavy, as a Batcher
// is. Its key covers the columns of In and the set of rows, not their order.
type Trainer[In any] interface {
	// Train writes a model into dir, which exists and is empty, and is kept only
	// if Train succeeds. The order of rows depends on their content alone, and
	// there is at least one. An error stops the run.
	Train(ctx context.Context, rows []In, dir string, report Reporter) error
}

// MetricsFile is a Trainer's log, in its model's folder. It holds times, so the
// keys of the stages that use the model do not cover it.
const MetricsFile = "metrics.jsonl"

// EventsFile is the same log for TensorBoard, and is in no key either.
const EventsFile = "events.out.tfevents.pathfinder"

// Reporter hears from a Trainer. It is safe for concurrent use.
type Reporter interface {
	// Step says that done of total steps are over. Status is a few words, such
	// as "loss 1.92".
	Step(done, total int, status string)

	// Reject records that a row is left out of training.
	Reject(id, reason string)
	// Keep returns a folder for checkpoints, beside the model's. It holds what
	// earlier tries at the same training left, and goes once the model is stored.
	Keep() string
}
