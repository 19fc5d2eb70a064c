// Package review drops the traces that reviewers failed.
package review

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"pathfinder/internal/dataset"
	"pathfinder/internal/review"
	"pathfinder/internal/stage"
	"pathfinder/reasoning"
)

// Kind is the review block.
var Kind = stage.MapperKind(stage.Spec{
	Name:    "review",
	Doc:     "Drops the traces that a reviewer failed in pf review, and keeps all others.",
	Version: 1,
}, func() stage.Mapper[Traced, struct{}] { return &Stage{Answers: review.FileName} })

// Stage is one review block.
type Stage struct {
	Input   stage.Input `pf:"input,required" doc:"The traces."`
	Answers stage.Path  `pf:"answers" doc:"The reviewers' answers. Until pf review has made reviews.jsonl, nothing is dropped."`

	answers review.Answers
}

// Traced is what a reviewer saw.
type Traced struct {
	reasoning.Item
	Trace string `json:"trace"`
}

// Prepare keys the stage by the failures alone, so that a pass runs nothing again.
func (s *Stage) Prepare(context.Context, stage.Env) (_ stage.Facts, err error) {
	needed := string(s.Answers) // a slip in the name must not let failed rows through
	if filepath.Base(needed) == review.FileName {
		needed = filepath.Dir(needed)
	}
	if _, err := os.Stat(needed); err != nil {
		return nil, err
	}
	if s.answers, err = review.Read(string(s.Answers)); err != nil {
		return nil, err
	}
	var failures []string
	for key := range s.answers {
		if failed := s.answers.Failed(key.Subject); key.Protocol == review.Quality && failed != nil {
			failures = append(failures, fmt.Sprintf("%x %s", key.Subject, failed))
		}
	}
	slices.Sort(failures)
	return stage.Facts{"failures": dataset.Hash(failures).String()}, nil
}

// Concurrency implements [stage.Mapper].
func (s *Stage) Concurrency() int { return runtime.GOMAXPROCS(0) }

// Row drops a trace that any reviewer failed on any criterion.
func (s *Stage) Row(_ context.Context, row Traced) (struct{}, error) {
	if failed := s.answers.Failed(review.SubjectOf(row.Question, row.Options, row.Images, row.Trace)); failed != nil {
		return struct{}{}, stage.Filter("a reviewer failed its %s", strings.Join(failed, " and "))
	}
	return struct{}{}, nil
}
