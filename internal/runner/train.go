package runner

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"sync"

	"pathfinder/internal/dataset"
	"pathfinder/internal/runner/progress"
	"pathfinder/internal/stage"
)

// trained is a stored model, and the account of its rows.
type trained struct {
	Files []dataset.File `json:"files"`
	Part  part           `json:"part"`
}

// train runs a Trainer. Its key covers the set of rows, which takes a reading of
// the whole input to name, so that name is itself recorded under the shards'.
func (j *job) train(ctx context.Context) error {
	if err := j.await(j.Inputs...); err != nil {
		return err
	}
	parts := slices.Collect(j.inputParts())
	if len(parts) == 0 {
		return errors.New("no rows are left to train on: see why in " + dataset.DropsFile + " of the stages before")
	}
	collect := sync.OnceValues(func() (stage.TrainingSet, error) { return j.collect(ctx, parts) })

	var digest string
	if key := j.action("training set", shardHashes(parts)...); !j.recall(key, &digest) {
		set, err := collect()
		if err != nil {
			return err
		}
		digest = set.Digest().String()
		if err := j.record(key, digest); err != nil {
			return err
		}
	}

	var model trained
	if key := j.action("train", digest); !j.recall(key, &model) || !j.store.HasModel(model.Files) || !j.intact(model.Part) {
		if err := j.open(ctx); err != nil {
			return err
		}
		set, err := collect()
		if err != nil {
			return err
		}
		keep, err := j.store.Training(key, j.forced)
		if err != nil {
			return err
		}
		j.kept.Store(key.String())
		if model, err = j.fit(ctx, set, total(parts).Rows, keep); err != nil {
			return err
		}
		if err := j.record(key, model); err != nil {
			return err
		}
		_ = os.RemoveAll(keep) // the model is safe, and this only takes room
	}
	j.result = result{Parts: []part{model.Part}, Model: model.Files, hash: modelHash(model.Files)}
	return nil
}

func (j *job) collect(ctx context.Context, parts []part) (stage.TrainingSet, error) {
	set := j.Kind.Collect(j.Value)
	for _, p := range parts {
		rows, err := j.load(ctx, p.Shard)
		if err != nil {
			return nil, err
		}
		if err := set.Add(rows); err != nil {
			return nil, err
		}
	}
	return set, nil
}

func (j *job) fit(ctx context.Context, set stage.TrainingSet, rows int, keep string) (model trained, err error) {
	dir, err := j.store.Scratch()
	if err != nil {
		return model, err
	}
	defer os.RemoveAll(dir)
	report := &reporter{counter: j.counter, keep: keep}
	if err := set.Train(ctx, dir, report); err != nil {
		return model, err
	}
	slices.SortFunc(report.drops, func(a, b dataset.Drop) int {
		return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Reason, b.Reason))
	})
	if model.Part, err = j.put(nil, report.drops); err != nil {
		return model, err
	}
	model.Part.Rows = rows - model.Part.Rejected
	model.Files, err = j.store.PutModel(dir)
	return model, err
}

type reporter struct {
	counter *progress.Counter
	keep    string
	mu      sync.Mutex // guards drops
	drops   []dataset.Drop
}

func (r *reporter) Step(done, total int, status string) { r.counter.Set(done, total, status) }

func (r *reporter) Keep() string { return r.keep }

func (r *reporter) Reject(id, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drops = append(r.drops, dataset.Drop{ID: id, Reason: reason})
}
