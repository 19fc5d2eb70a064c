package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"pathfinder/internal/dataset"
	"pathfinder/internal/executor"
	"pathfinder/internal/stage"
)

// site returns the context in which a stage chooses its device as its tasks will.
func (j *job) site(ctx context.Context) context.Context {
	if queue := j.candidateQueue(); queue != nil {
		return executor.Site(queue, j.Resources).Attach(ctx)
	}
	return ctx
}

func (j *job) candidateQueue() executor.Queue {
	if !j.Kind.IsHeavy() || len(j.Services) > 0 || j.Queue == nil {
		return nil
	}
	return j.Queue()
}

// workQueue is where a prepared stage's work goes, or nil if it stays in this process.
func (j *job) workQueue() executor.Queue {
	queue := j.candidateQueue()
	if queue != j.Cluster && j.facts[stage.DeviceFact] == "cpu" { // it has no use for a card
		return nil
	}
	return queue
}

// errand is the part of some work that differs between shards and trainings.
type errand struct {
	pieces []executor.Piece
	inputs []part
	begin  func() error // before the first submission
	accept func(key string, output json.RawMessage) (visible bool, err error)
	count  func(executor.Progress)
}

func newPiece(key dataset.Digest, rows int, inputs ...part) executor.Piece {
	input, _ := json.Marshal(inputs) // which are only strings and numbers
	return executor.Piece{Key: key.String(), Rows: rows, Input: input}
}

// delegate has other processes do an errand. With no queue, it only waits for those
// that an earlier run set to it.
func (j *job) delegate(ctx context.Context, e errand) error {
	j.lingering.RLock() // jobs must be cancelled before the process ends
	defer j.lingering.RUnlock()
	var clock func()
	work := executor.Work{
		Title: j.Address(), Owner: j.dir(), Queue: j.workQueue(), Resources: j.Resources,
		Environ: j.environ(), Pieces: e.pieces, Single: j.Kind.Role == stage.Trains,
		Logf: j.env().Logf, Accept: e.accept,
		Recipe: func() (json.RawMessage, error) {
			if err := e.begin(); err != nil {
				return nil, err
			}
			return j.writeRecipe(ctx)
		},
		Report: func(p executor.Progress, running bool) {
			j.showWork()
			if running && clock == nil {
				clock = j.counter.Work()
			}
			if e.count(p); !running && clock != nil {
				clock()
				clock = nil
			}
		},
	}
	if _, fetches := j.Value.(stage.Fetcher); fetches {
		work.Environ = append(work.Environ, "HF_HUB_OFFLINE=1")
	}
	j.counter.Await("its jobs")
	defer j.counter.Await("input")
	err := j.executor.Do(ctx, work)
	if !errors.Is(err, executor.ErrGaveUp) {
		return err
	}
	for _, p := range e.inputs { // only this process can rebuild a damaged one
		if _, err := j.load(ctx, p.Shard); err != nil {
			return err
		}
	}
	return unfinished{err} // other stages' jobs may have waited days for their turn
}

// unfinished is [errUnfinished] in another error's words.
type unfinished struct{ error }

func (unfinished) Is(target error) bool { return target == errUnfinished }

// showWork says that the stage is at work, and shows its counter until it ends.
func (j *job) showWork() {
	j.showing.Do(func() {
		j.worked.Store(true)
		j.undo(j.display.Show(j.Address(), j.counter))
	})
}

func (j *job) writeRecipe(ctx context.Context) (_ json.RawMessage, err error) {
	j.showWork()
	if fetcher, ok := j.Value.(stage.Fetcher); ok {
		if err := fetcher.Fetch(ctx); err != nil {
			return nil, err
		}
	}
	r := recipe{
		Kind: j.Kind.Name, Label: j.Label, EachKey: j.EachKey, Facts: j.facts,
		Input: j.inputColumns, Output: j.Schema, Folders: map[string]string{},
	}
	for _, m := range j.Models {
		if m.From != nil {
			for _, f := range j.jobs[m.From].result.Model {
				r.Files = append(r.Files, filepath.Join(m.Value.Dir, f.Name))
			}
		} else if m.Value.Dir != "" {
			r.Folders[m.Value.Dir] = j.key["model."+m.Setting]
		}
	}
	if r.Settings, err = stage.MarshalSettings(j.Value); err != nil {
		return nil, fmt.Errorf("its settings cannot be sent to a job: %w", err)
	}
	j.store.ShareHashes()
	return json.Marshal(r)
}

// alone keeps two stages of one run from the same training, whose checkpoints they would share.
func (r *run) alone(key dataset.Digest) (release func()) {
	lock, _ := r.trainings.LoadOrStore(key, new(sync.Mutex))
	lock.(*sync.Mutex).Lock()
	return lock.(*sync.Mutex).Unlock
}
