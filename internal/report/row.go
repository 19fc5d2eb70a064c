package report

import (
	"cmp"
	"context"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"

	"pathfinder/internal/dataset"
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
	if Value(s.Model) != "" || s.Accuracy != nil {
		return Value(s.Response)
	}
	return cmp.Or(Value(s.Response), Value(s.Trace))
}

func (s Shown) subject() review.Subject {
	return review.SubjectOf(Value(s.Question), Value(s.Options), Value(s.Images), s.Text())
}

// Value is what an optional column holds, or its zero.
func Value[T any](column *T) (value T) {
	if column != nil {
		value = *column
	}
	return value
}

// ReadShard reads T's columns of one of a stage's shards.
func ReadShard[T any](ctx context.Context, s *Stage, shard int) ([]T, error) {
	f := s.manifest.Shards[shard]
	return dataset.ReadColumns[T](ctx, filepath.Join(s.dir, f.Name), f.Hash)
}

// Each calls do with each number below n, on several cores, until one call fails.
func Each(ctx context.Context, n int, do func(i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8)) // each may hold a shard
	for i := range n {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return do(i)
		})
	}
	return group.Wait()
}

// Ref is where a row lies in its stage.
type Ref struct {
	Shard int `json:"shard"`
	Row   int `json:"row"`
}
