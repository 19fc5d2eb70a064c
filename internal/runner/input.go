package runner

import (
	"context"
	"iter"
	"slices"
)

// inputParts yields the shards of each input in turn, as they come to exist.
func (j *job) inputParts() iter.Seq[part] {
	return func(yield func(part) bool) {
		for _, input := range j.Inputs {
			for p := range j.jobs[input].feed.follow() {
				if p.Rows > 0 && !yield(p) {
					return
				}
			}
		}
	}
}

// expectedRows guesses the size of the input: a stage still at work keeps its rows.
func (j *job) expectedRows() (expected int) {
	for _, b := range j.Inputs {
		input := j.jobs[b]
		rows, final := input.feed.size()
		if !final {
			rows = max(rows, input.expectedRows())
		}
		expected += rows
	}
	return expected
}

// endRows ends a stage that has passed on all that it could make of its input.
func (j *job) endRows(ctx context.Context, upstream error) error {
	switch {
	case upstream != nil:
		return upstream
	case j.blind || slices.ContainsFunc(j.result.Parts, part.isDraft):
		return errUnknown
	case len(j.result.Parts) == 0:
		if err := j.noteEmptyInput(); err != nil {
			return err
		}
	}
	return j.sealRows(ctx)
}

// noteEmptyInput makes a stage with nothing to do run once, and be cached after.
func (j *job) noteEmptyInput() error {
	key := j.action("no shards")
	if j.recall(key, new(part)) {
		return nil
	}
	j.worked.Store(true)
	return j.record(key, part{})
}
