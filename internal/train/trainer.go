// Package train fine-tunes a model on examples, and trains it by GRPO.
//
// Both are the same step: weigh each completion token, add up the gradient over
// as many micro-batches as memory asks for, and update. The weights are fixed
// for the whole step, so the result does not depend on how it was split.
package train

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"time"

	"pathfinder/internal/model"
	"pathfinder/kernels"
)

// Job is what SFT and GRPO have in common.
type Job struct {
	Schedule
	Checkpoints Checkpoints
	// Model is planned but not loaded. Load is called once the job is known to
	// fit, and the caller frees the model.
	Model *model.Model
	Load  func(*model.Model) error
	// These hear how the job goes. Stepped is first called with no metrics, and
	// the steps that a checkpoint had done. An error from it ends the job.
	Planned func(Plan)
	Logf    func(format string, args ...any)
	Stepped func(step, steps int, m Metrics) error
}

// Metrics describes a step, under TRL's names.
type Metrics map[string]float64

// The uses of a seed.
const (
	forOrder = iota
	forDropout
	forSampling
	forRounding
	forAdapter
)

// AdapterSeed returns the stream that a new adapter starts from.
func (s Schedule) AdapterSeed() kernels.Stream { return s.Seed.Fork(forAdapter) }

// maxSkips is how many steps in a row may have a gradient that is not finite.
const maxSkips = 5

// trainer is a job with its memory.
type trainer struct {
	Job
	*memory
	progress
	steps, savedStep int
	clock, savedAt   time.Time
}

// drive plans a job's memory, loads the model, and has take work through batch
// after batch. If take is cancelled, it must not have changed the weights.
func drive[Row any](ctx context.Context, j Job, w workload, rows []Row, repeats int, take func(t *trainer, batch []Row, epoch float64) error) error {
	mem, err := plan(j.Model, w)
	if err != nil {
		return err
	}
	j.Planned(mem.Plan)
	release, err := claimHost(ctx, j, mem.Plan)
	if err != nil {
		return err
	}
	defer release()
	defer mem.free()
	if err := mem.alloc(j.Load); err != nil {
		return err
	}
	t := &trainer{Job: j, memory: mem, steps: j.count(len(rows), repeats), savedAt: time.Now()}
	if err := t.resume(); err != nil {
		return err
	}
	if err := j.Stepped(t.step, t.steps, nil); err != nil {
		return err
	}
	skip := t.batches
	for batch, epoch := range batches(j.Schedule, rows) {
		if skip--; skip >= 0 {
			continue
		}
		before := t.progress
		t.clock = time.Now()
		err := take(t, batch, epoch)
		if err != nil && errors.Is(err, ctx.Err()) {
			return cmp.Or(t.checkpoint(before), err)
		}
		if err != nil || t.step == t.steps {
			return err
		}
		if t.batches++; t.due() {
			if err := t.checkpoint(t.progress); err != nil {
				return err
			}
		}
	}
	return nil
}

// learn takes one step on groups, whose terms are set. measure returns the
// step's own metrics, once the groups have their stats.
func (t *trainer) learn(ctx context.Context, groups []group, s scoring, measure func() Metrics) error {
	if err := t.accumulate(ctx, groups, s); err != nil {
		return err
	}
	rate := t.rate(t.step, t.steps)
	norm, err := t.optimizer.step(t.Schedule, rate, t.updates+1)
	if err != nil {
		return err
	}
	t.step++
	m := Metrics{
		"step": float64(t.step), "grad_norm": norm, "learning_rate": rate,
		"num_tokens": float64(t.tokens), "step_time": time.Since(t.clock).Seconds(),
	}
	maps.Copy(m, measure())
	if err := t.Stepped(t.step, t.steps, m); err != nil {
		return err
	}
	if t.skips++; finite(norm) {
		t.skips, t.updates = 0, t.updates+1
	}
	if t.skips == min(maxSkips, t.steps) {
		return fmt.Errorf("training diverged: the gradient was not finite for %d steps up to step %d; lower learning_rate", t.skips, t.step)
	}
	t.clock = time.Now()
	return nil
}

// accumulate adds the gradient on groups to the parameters'.
func (t *trainer) accumulate(ctx context.Context, groups []group, s scoring) error {
	return t.run(ctx, t.pass, groups, s, func(targets model.Targets) ([]kernels.TokenStats, error) {
		t.pass.Forward()
		return t.pass.Backward(targets)
	})
}

func finite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

// stream returns the randomness of one use, for a row in this step.
func (t *trainer) stream(use, row uint64) kernels.Stream {
	return t.Seed.Fork(use).Fork(uint64(t.step)).Fork(row)
}
