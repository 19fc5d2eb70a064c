package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"pathfinder/internal/config"
	"pathfinder/internal/crash"
	"pathfinder/internal/dataset"
	"pathfinder/internal/executor"
	"pathfinder/internal/hostmem"
	"pathfinder/internal/runner/store"
	"pathfinder/internal/stage"
)

// recipe makes a block again in another process. It holds the block's own settings, and
// so neither a variable's secret nor anything that an edit of the pipeline could change.
type recipe struct {
	Kind     string            `json:"kind"`
	Label    string            `json:"label"`
	EachKey  string            `json:"each_key"`
	Settings json.RawMessage   `json:"settings"`
	Facts    stage.Facts       `json:"facts"`
	Input    dataset.Schema    `json:"input"`
	Output   dataset.Schema    `json:"output"`
	Files    []string          `json:"files"`   // of the models that stages made
	Folders  map[string]string `json:"folders"` // the hash of each other model
}

// Serve does a task that a run has delegated, through the code that the run itself would use.
func Serve(ctx context.Context, kinds []stage.Kind, t *executor.Task) error {
	return crash.Catch(func() (err error) {
		j, err := rebuild(ctx, kinds, t)
		if err != nil {
			return err
		}
		var inputs []part
		for _, piece := range t.Pieces {
			var parts []part
			if err := json.Unmarshal(piece.Input, &parts); err != nil {
				return err
			}
			inputs = append(inputs, parts...)
		}
		for _, p := range inputs {
			if err := t.Await(ctx, j.store.Path(p.Shard)); err != nil {
				return err
			}
		}
		if opener, ok := j.Value.(stage.Opener); ok {
			if err := opener.Open(ctx); err != nil {
				return err
			}
			defer func() { err = errors.Join(err, opener.Close()) }()
		}
		if j.Kind.Role == stage.Batches {
			return j.computeShards(ctx, inputs, t.Advance, func(i int, output part) error { return t.Finish(t.Pieces[i], output) })
		}
		set, err := j.collect(ctx, inputs)
		if err != nil {
			return err
		}
		if t.SharesHost {
			ctx = hostmem.Share(ctx, j.store.HostClaims())
		}
		model, err := j.fit(ctx, set, total(inputs).Rows, t.Pieces[0].Key, t.Step)
		if err != nil {
			return err
		}
		return t.Finish(t.Pieces[0], model)
	})
}

// rebuild fails unless the block would have the key that the run gave its work.
func rebuild(ctx context.Context, kinds []stage.Kind, t *executor.Task) (*job, error) {
	var r recipe
	if err := json.Unmarshal(t.Recipe, &r); err != nil {
		return nil, err
	}
	i := slices.IndexFunc(kinds, func(k stage.Kind) bool { return k.Name == r.Kind })
	if i < 0 {
		return nil, fmt.Errorf("this pf has no stage %q", r.Kind)
	}
	block := &config.Block{Kind: &kinds[i], Label: r.Label, EachKey: r.EachKey, Value: kinds[i].New(), Schema: r.Output}
	if err := errors.Join(stage.UnmarshalSettings(r.Settings, block.Value), t.Await(ctx, r.Files...)); err != nil {
		return nil, err
	}
	j := &job{Block: block, run: &run{store: store.Visit(t.Store, t.Scratch)}, inputColumns: r.Input}

	changed := func(what string) error {
		return fmt.Errorf("%s has changed since the job was submitted, or is not the same on this machine", what)
	}
	for dir, hash := range r.Folders {
		if files, err := j.store.Tree(dir); err != nil || modelHash(files) != hash {
			return nil, errors.Join(changed(dir), err)
		}
	}
	if preparer, ok := j.Value.(stage.Preparer); ok {
		env := j.env()
		env.Logf = t.Logf
		facts, err := preparer.Prepare(ctx, env)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Concat(slices.Sorted(maps.Keys(r.Facts)), slices.Sorted(maps.Keys(facts))) {
			if facts[name] != r.Facts[name] {
				return nil, changed("its " + name)
			}
		}
	}
	return j, nil
}
