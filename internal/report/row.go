package report

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"

	"pathfinder/internal/dataset"
	"pathfinder/internal/parallel"
	"pathfinder/internal/review"
	"pathfinder/reasoning"
)

// Shown is the columns that name a row, and that a reviewer always sees. A stage
// may lack any of those behind a pointer.
type Shown struct {
	ID       string              `json:"id"`
	Source   *string             `json:"source"`
	Kind     *reasoning.Kind     `json:"kind"`
	Question *string             `json:"question"`
	Options  *[]reasoning.Option `json:"options"`
	Images   *[]string           `json:"images"`
	Trace    *string             `json:"trace"`
	Model    *string             `json:"model"`
	Response *string             `json:"response"`
	Accuracy *float64            `json:"accuracy"`
}

// Text is the model's response if there is one, and else the teacher's trace, which
// must never stand in for a response that is empty.
func (s Shown) Text() string {
	if dataset.OrZero(s.Model) != "" || s.Accuracy != nil {
		return dataset.OrZero(s.Response)
	}
	return cmp.Or(dataset.OrZero(s.Response), dataset.OrZero(s.Trace))
}

func (s Shown) subject() review.Subject {
	return review.SubjectOf(dataset.OrZero(s.Question), dataset.OrZero(s.Options), dataset.OrZero(s.Images), s.Text())
}

// ReadShard reads T's columns of one of a stage's shards.
func ReadShard[T any](ctx context.Context, s *Stage, shard int) ([]T, error) {
	f := s.manifest.Shards[shard]
	return dataset.ReadColumns[T](ctx, filepath.Join(s.dir, f.Name), f.Hash)
}

// Each calls do with each number below n, on several cores, until one call fails.
func Each(ctx context.Context, n int, do func(i int) error) error {
	const maxShards = 8 // each call may hold one
	return parallel.Each(ctx, n, min(runtime.GOMAXPROCS(0), maxShards), func(_ context.Context, i int) error { return do(i) })
}

// Ref is where a row lies in its stage.
type Ref struct {
	Shard int `json:"shard"`
	Row   int `json:"row"`
}
