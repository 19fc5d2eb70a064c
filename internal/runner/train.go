package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"pathfinder/internal/dataset"
	"pathfinder/internal/executor"
	"pathfinder/internal/hostmem"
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
		return j.noRows("train on")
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

	key := j.action("train", digest)
	defer j.alone(key)()
	var model trained
	if !j.recall(key, &model) || !j.hasModel(model) {
		var err error
		if model, err = j.retrain(ctx, key, parts, collect); err != nil {
			return err
		}
	}
	j.result = result{Parts: []part{model.Part}, Model: model.Files, hash: modelHash(model.Files)}
	return nil
}

func (j *job) hasModel(m trained) bool { return j.store.HasModel(m.Files) && j.intact(m.Part) }

// retrain has a job make the model, or else makes it here, and records it.
func (j *job) retrain(ctx context.Context, key dataset.Digest, parts []part, collect func() (stage.TrainingSet, error)) (model trained, _ error) {
	if j.planning {
		return model, j.open(ctx)
	}
	j.kept.Store(key.String())
	keep := j.store.Training(key.String())
	startOver := func() error {
		if j.forced {
			return os.RemoveAll(keep)
		}
		return nil
	}
	commit := func(made trained) error {
		if err := j.record(key, made); err != nil {
			return err
		}
		model = made
		_ = os.RemoveAll(keep) // the model is safe, and this only takes room
		return nil
	}
	err := j.delegate(ctx, errand{
		pieces: []executor.Piece{newPiece(key, 0, parts...)}, inputs: parts,
		begin: func() error {
			set, err := collect()
			if err != nil {
				return err
			}
			return errors.Join(set.Fetch(ctx), startOver())
		},
		accept: func(_ string, output json.RawMessage) (bool, error) {
			var made trained
			if err := json.Unmarshal(output, &made); err != nil || !j.hasModel(made) {
				return false, err
			}
			return true, commit(made)
		},
		count: func(p executor.Progress) {
			if p.Total > 0 {
				j.counter.Set(p.Done, p.Total, p.Status)
			}
		},
	})
	if err != nil || model.Files != nil {
		return model, err
	}

	if err := j.open(ctx); err != nil {
		return model, err
	}
	set, err := collect()
	if err = cmp.Or(err, startOver()); err != nil {
		return model, err
	}
	if j.candidateQueue() != nil { // others are at work on the cards
		ctx = hostmem.Share(ctx, j.store.HostClaims())
	}
	made, err := j.fit(ctx, set, total(parts).Rows, key.String(), j.counter.Set)
	if err != nil {
		return model, err
	}
	return made, commit(made)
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

// lastCheckpoint is how long a process that outlived its run or its job may take to save
// its work. A lock that is held for longer is a dead node's, which NFS can keep for ever.
const lastCheckpoint = 10 * time.Minute

// fit is the work of an open Trainer, in whichever process it runs.
func (j *job) fit(ctx context.Context, set stage.TrainingSet, rows int, key string, step func(done, total int, status string)) (model trained, err error) {
	keep := j.store.Training(key)
	if err := os.MkdirAll(keep, 0o777); err != nil {
		return model, err
	}
	lock := flock.New(filepath.Join(keep, "lock"), flock.SetPermissions(0o666))
	patience, cancel := context.WithTimeout(ctx, lastCheckpoint)
	defer cancel()
	if _, err := lock.TryLockContext(patience, time.Second); err != nil && !errors.Is(err, context.DeadlineExceeded) {
		return model, err
	}
	defer lock.Close()
	dir, err := j.store.Scratch()
	if err != nil {
		return model, err
	}
	defer os.RemoveAll(dir)
	report := &reporter{step: step, keep: keep}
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
	step  func(done, total int, status string)
	keep  string
	mu    sync.Mutex // guards drops
	drops []dataset.Drop
}

func (r *reporter) Step(done, total int, status string) { r.step(done, total, status) }

func (r *reporter) Keep() string { return r.keep }

func (r *reporter) Reject(id, reason string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.drops = append(r.drops, dataset.Drop{ID: id, Reason: reason})
}
