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
