// Package runner runs what is out of date in a pipeline. It alone owns shards,
// concurrency, caching and progress, and it knows no stage by name.
//
// Every stage is a goroutine that follows the feeds of its inputs, looks each
// shard up in the store, and opens its block only at the first miss. A plan takes
// the same path, and keeps nothing.
package runner

import (
	"context"
	"errors"
	"io"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/sourcegraph/conc"

	"pathfinder/internal/config"
	"pathfinder/internal/crash"
	"pathfinder/internal/executor"
	"pathfinder/internal/runner/progress"
	"pathfinder/internal/runner/store"
	"pathfinder/internal/stage"
	"pathfinder/internal/stored"
)

// TrialDir is the folder under Out that shows a run with a Limit.
const TrialDir = "trial"

// patience is how long an interrupted run waits for its stages. It lets a reply
// in flight arrive, and still ends the run within two seconds.
const patience = 1500 * time.Millisecond

// ErrInterrupted is among the errors of a run that its context ended.
var ErrInterrupted = errors.New("interrupted: run again to go on from here")

// Options say how to run a pipeline.
type Options struct {
	Store, Out string
	Limit      int             // rows from each source; 0 for all
	Force      []*config.Block // computed even if cached
	Refresh    bool            // the forced stages buy their replies again
	Declared   []string        // as in [stage.Env]
	Keys       []string        // see [KeyVariables]
	Log        io.Writer

	// Queue returns where compute-heavy work goes, or nil for this process. Cluster is
	// where an earlier run may have left jobs, whether or not this one uses it.
	Queue   func() executor.Queue
	Cluster executor.Queue
}

// run is what the jobs of one run share.
type run struct {
	Options
	planning         bool
	pipeline         config.Pipeline
	jobs             map[*config.Block]*job
	stages, services []*job

	store     *store.Store
	display   *progress.Display
	recent    recentBatches
	heavy     chan struct{} // holds a token while a compute-heavy stage is open
	lingering sync.RWMutex  // read-locked by what an interrupted run must wait for
	trainings sync.Map      // see [run.alone]
	executor  *executor.Executor
	stop      context.CancelCauseFunc // ends the whole run
}

// Run runs a pipeline. Its report lists every stage, also when it fails.
//
// Once ctx is done it waits for a trainer to save a checkpoint and for jobs to be
// cancelled, but not for long for any other stage:
// the caller should then exit, which is safe at any point.
func Run(ctx context.Context, pipeline config.Pipeline, options Options) (Report, error) {
	r := newRun(pipeline, options)
	err := r.execute(ctx)
	report := Report{out: r.Out}
	for _, j := range r.stages {
		report.Stages = append(report.Stages, j.report())
	}
	return report, err
}

func newRun(pipeline config.Pipeline, options Options) *run {
	r := &run{Options: options, pipeline: pipeline, jobs: map[*config.Block]*job{}, heavy: make(chan struct{}, 1)}
	if r.Limit > 0 {
		r.Out = filepath.Join(r.Out, TrialDir)
	}
	for _, b := range pipeline {
		j := newJob(r, b)
		r.jobs[b] = j
		if b.Kind.Role == stage.Serves {
			r.services = append(r.services, j)
		} else {
			r.stages = append(r.stages, j)
		}
	}
	return r
}

func (r *run) execute(ctx context.Context) (err error) {
	if r.Out, err = filepath.Abs(r.Out); err != nil {
		return err
	}
	open := store.Open
	if r.planning {
		open = store.Rehearse
	} else if err := stored.Writable(r.Out, "choose another folder with --out"); err != nil {
		return err
	}
	if r.store, err = open(r.Store); err != nil {
		return err
	}
	if r.executor, err = executor.Open(r.store.Dir, r.Cluster); err != nil {
		return errors.Join(err, r.store.Close())
	}
	defer r.executor.Close()
	ended := make(chan error, 1)
	go func() { ended <- errors.Join(crash.Catch(func() error { return r.drive(ctx) }), r.store.Close()) }()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	r.lingering.Lock()
	r.lingering.Unlock() //nolint:staticcheck // no trainer opens, and no job is submitted, once ctx is done
	select {
	case err := <-ended:
		return err
	case <-time.After(patience): // hashing a huge file, say, or loading weights
		return ErrInterrupted
	}
}

func (r *run) drive(ctx context.Context) error {
	ctx, r.stop = context.WithCancelCause(ctx)
	defer r.stop(nil)
	width := 0
	for _, j := range r.stages {
		width = max(width, len(j.Address()))
	}
	r.display = progress.New(r.Log, width)
	defer r.display.Close()

	// A missing file or model should show before any time or money is spent.
	for _, j := range r.stages {
		if ctx.Err() == nil {
			j.halt(j.preflight(j.attach(ctx)))
		}
	}
	var running conc.WaitGroup
	for _, j := range r.stages {
		running.Go(func() { j.execute(j.attach(ctx)) })
	}
	running.Wait()

	var errs []error
	for _, j := range r.stages {
		errs = append(errs, j.failure)
	}
	if _, ours := errors.AsType[*fault](context.Cause(ctx)); ctx.Err() != nil && !ours {
		errs = append(errs, ErrInterrupted)
	}
	for _, j := range slices.Backward(r.services) {
		errs = append(errs, j.close())
	}
	return errors.Join(errs...)
}
