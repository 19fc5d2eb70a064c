package runner

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize/english"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
)

const (
	// fewestRows is what a smaller stage counts as, since one bad row among three
	// says nothing about its teacher.
	fewestRows = 20
	// earlyDeviations keeps bad luck in the first rows from stopping a sound run.
	earlyDeviations = 3
	maxExamples     = 3
)

// tally counts the rows that a stage has tried. Filtered ones do not count.
type tally struct{ rows, rejected int }

func (t *tally) add(outcome error) {
	switch d, dropped := errors.AsType[*stage.Dropped](outcome); {
	case !dropped:
		t.rows++
	case !d.Filtered:
		t.rows, t.rejected = t.rows+1, t.rejected+1
	}
}

// exceeds reports whether more than a share is rejected, by so many standard
// deviations of a sample of this size.
func (t tally) exceeds(share, deviations float64) bool {
	const rounding = 1e-9
	allowed := share*float64(max(t.rows, fewestRows)) + deviations*math.Sqrt(float64(t.rows)*share*(1-share))
	return float64(t.rejected) > allowed+rounding
}

// rejections stops a stage that rejects more than it tolerates. Stored shards
// count too, so running again does not get past it.
type rejections struct {
	job       *job
	tolerated float64

	mu       sync.Mutex // guards all below
	tally    tally
	examples []dataset.Drop
	stored   []part // whose drops are read only if examples are wanted
}

func newRejections(j *job) *rejections {
	r := &rejections{job: j, tolerated: 1}
	if block, ok := j.Value.(stage.Intolerant); ok {
		r.tolerated = block.Tolerated()
	}
	return r
}

// add counts a row, and fails as [rejections.early] does.
func (r *rejections) add(id string, outcome error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tally.add(outcome)
	d, dropped := errors.AsType[*stage.Dropped](outcome)
	if !dropped || d.Filtered {
		return nil
	}
	r.consider(d.Of(id))
	return r.check(earlyDeviations)
}

func (r *rejections) addStored(p part) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tally = tally{r.tally.rows + p.Rows + p.Rejected, r.tally.rejected + p.Rejected}
	if p.Rejected > 0 && len(r.stored) < maxExamples {
		r.stored = append(r.stored, p)
	}
}

// retract takes back the rows of a shard that is about to be replayed.
func (r *rejections) retract(t tally) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tally = tally{r.tally.rows - t.rows, r.tally.rejected - t.rejected}
}

// excessive reports whether the stage would fail if it ended now.
func (r *rejections) excessive() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.tally.exceeds(r.tolerated, 0)
}

// early fails if the rows so far leave no doubt.
func (r *rejections) early() error { return r.judge(earlyDeviations) }

// final is for when every row has been tried.
func (r *rejections) final() error { return r.judge(0) }

func (r *rejections) judge(deviations float64) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.check(deviations)
}

func (r *rejections) consider(d dataset.Drop) {
	if !d.Filtered && len(r.examples) < maxExamples && !slices.Contains(r.examples, d) {
		d.ID = strings.Clone(d.ID) // or it would keep its whole shard in memory
		r.examples = append(r.examples, d)
	}
}

func (r *rejections) check(deviations float64) error {
	if !r.tally.exceeds(r.tolerated, deviations) {
		return nil
	}
	for _, p := range r.stored {
		drops, _ := r.job.loadDrops(p) // they are only examples
		for _, d := range drops {
			r.consider(d)
		}
	}
	var examples strings.Builder
	for _, d := range r.examples {
		fmt.Fprintf(&examples, "\n  %s", d)
	}
	return fmt.Errorf("%d of %s were rejected (%.0f%%), and max_rejected is %g. For example:%s\nMend the cause, or raise max_rejected and run again; no reply is bought twice",
		r.tally.rejected, english.Plural(r.tally.rows, "row", ""), 100*float64(r.tally.rejected)/float64(r.tally.rows), r.tolerated, &examples)
}
