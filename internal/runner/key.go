package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"

	"pathfinder/internal/config"
	"pathfinder/internal/crash"
	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
)

// preflight does all of a stage's checks that need not wait for another stage.
func (j *job) preflight(ctx context.Context) error {
	if err := cmp.Or(j.checkFolder(), j.checkNeeds()); err != nil {
		return err
	}
	if slices.ContainsFunc(j.Models, func(m config.Model) bool { return m.From != nil }) {
		return nil
	}
	if err := j.prepare(ctx); err != nil {
		return err
	}
	return j.excuse(ctx, crash.Catch(func() error { return j.inspect(ctx) }))
}

// inspect spares a stage whose last result had this key, and so a run with nothing to do.
func (j *job) inspect(ctx context.Context) error {
	inspector, ok := j.Value.(stage.Inspector)
	if !ok || j.blind {
		return nil
	}
	if last, _ := j.store.Current(j.dir()); maps.Equal(last.Lineage.Key, j.key) {
		return nil
	}
	return inspector.Inspect(ctx)
}

// excuse lets a plan go on: a machine without the GPU or the model can still show the teacher's bill.
func (j *job) excuse(ctx context.Context, err error) error {
	if err != nil && j.planning && j.Kind.IsHeavy() && ctx.Err() == nil {
		j.blind, j.doubt = true, err
		return nil
	}
	return err
}

// prepare resolves the block and makes its key, once.
func (j *job) prepare(ctx context.Context) error {
	j.preparing.Do(func() { j.prepareErr = j.excuse(ctx, crash.Catch(func() error { return j.makeKey(ctx) })) })
	return j.prepareErr
}

// makeKey leaves out the block's name, so that renaming it costs nothing. The
// parts are labelled text, which the manifest shows.
func (j *job) makeKey(ctx context.Context) error {
	j.key = map[string]string{"kind": j.Kind.Name, "version": strconv.Itoa(j.Kind.Version)}
	include := func(prefix string, parts map[string]string) {
		for name, value := range parts {
			j.key[prefix+"."+name] = value
		}
	}
	include("setting", j.Meaning())
	if j.blind {
		return nil
	}
	for _, m := range j.Models {
		identity, err := j.resolve(m)
		if err != nil {
			return fmt.Errorf("%s: %w", m.Setting, err)
		}
		j.key["model."+m.Setting] = identity
	}
	for _, s := range j.Services {
		service := j.jobs[s.Block]
		if err := service.prepare(ctx); err != nil {
			return fmt.Errorf("%s: %w", service.Address(), err)
		}
		include("service."+s.Setting, service.key)
	}
	if j.Kind.Role == stage.Reads && j.Limit > 0 {
		j.key["limit"] = strconv.Itoa(j.Limit)
	}
	if preparer, ok := j.Value.(stage.Preparer); ok {
		facts, err := preparer.Prepare(ctx, j.env())
		j.facts = facts
		include("fact", facts)
		if err == nil && j.Kind.Role == stage.Reads {
			j.Schema = j.Kind.ColumnsOf(j.Value)
		}
		return err
	}
	return nil
}

func (j *job) env() stage.Env {
	name := j.EachKey
	if name == "" {
		name = j.Label
	}
	return stage.Env{
		Address: j.Address(), Name: name, Declared: j.Declared,
		Store:       j.store.Dir,
		Trial:       j.store.Trial,
		Hash:        j.store.Hash,
		Fingerprint: j.store.Fingerprint,
		Environ:     j.environ(),
		Logf:        func(format string, args ...any) { j.display.Printf(j.Address(), format, args...) },
	}
}

// resolve points a setting at its model's folder, and returns what names the model.
func (j *job) resolve(m config.Model) (string, error) {
	switch {
	case m.From != nil:
		made := j.jobs[m.From].result
		m.Value.Dir = j.store.ModelDir(made.Model)
		return made.hash, nil
	case m.Value.Dir != "":
		if _, err := os.Stat(m.Value.Dir); errors.Is(err, fs.ErrNotExist) {
			return "", fmt.Errorf("there is no folder %s: give a model's folder, a Hub id or a stage", m.Value.Dir)
		}
		files, err := j.store.Tree(m.Value.Dir)
		return modelHash(files), err
	default:
		return m.Value.Hub, nil
	}
}

// modelHash leaves out the files that only tell how a model came to be, since
// they hold times and names.
func modelHash(files []dataset.File) string {
	return dataset.Hash(slices.DeleteFunc(slices.Clone(files), func(f dataset.File) bool {
		return f.Name == stage.MetricsFile || f.Name == stage.EventsFile || f.Name == dataset.ManifestFile || f.Name == dataset.DropsFile
	})).String()
}
