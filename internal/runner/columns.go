package runner

import (
	"context"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stage"
)

// infers reports whether only the stage's output can tell what its columns are.
func (j *job) infers() (open bool) {
	if piper, ok := j.Value.(stage.Piper); ok {
		_, open = piper.Columns()
	}
	return open
}

// columns are those of the job's result. They may be read once it has announced them.
func (j *job) columns() dataset.Schema {
	if j.inferred != nil {
		return j.inferred
	}
	return j.Schema
}

// inheritColumns waits for the inputs' columns, since a pipeline does not state them all.
func (j *job) inheritColumns() (err error) {
	if len(j.Inputs) == 0 {
		return nil
	}
	for _, b := range j.Inputs {
		<-j.jobs[b].columnsKnown
		if j.inputColumns, err = withAlike(j.inputColumns, j.jobs[b].columns()); err != nil {
			return err
		}
	}
	if j.Kind.MakesRows() {
		j.Schema = j.inputColumns.With(j.Adds())
	}
	if j.planning && slices.ContainsFunc(j.Kind.Needs, func(name string) bool { return j.inputColumns.Index(name) < 0 }) {
		j.blind = true
	}
	return nil
}

func withAlike(s, other dataset.Schema) (dataset.Schema, error) {
	for _, f := range other {
		if i := s.Index(f.Name); i >= 0 && !arrow.TypeEqual(s[i].Type, f.Type) {
			both := dataset.Schema{s[i], f}.Columns()
			return nil, fmt.Errorf("its inputs disagree on the column %q, which is %s in one and %s in another", f.Name, both[0].Type, both[1].Type)
		}
	}
	return s.With(other), nil
}

// conform gives all the parts one schema, since each shard has only the columns and
// types that its own rows showed.
func (j *job) conform(ctx context.Context, parts []part) ([]part, error) {
	var found struct {
		Columns dataset.Schema `json:"columns"`
		Shards  []string       `json:"shards"`
	}
	shards := shardHashes(parts)
	key := j.action("columns", shards...)
	if !j.recall(key, &found) || slices.ContainsFunc(found.Shards, func(hash string) bool { return !j.store.Has(hash) }) {
		var err error
		if found.Columns, err = j.infer(ctx, shards); err != nil {
			return nil, err
		}
		found.Shards = make([]string, len(shards))
		for i, hash := range shards {
			if found.Shards[i], err = j.recast(ctx, hash, found.Columns); err != nil {
				return nil, err
			}
		}
		if err := j.record(key, found); err != nil {
			return nil, err
		}
	}
	j.inferred = found.Columns
	for i := range parts {
		if parts[i].Shard != "" {
			parts[i].Shard, found.Shards = found.Shards[0], found.Shards[1:]
		}
	}
	return parts, nil
}

func (j *job) infer(ctx context.Context, shards []string) (dataset.Schema, error) {
	var added dataset.Schema
	for _, hash := range shards {
		rows, err := j.load(ctx, hash)
		if err != nil {
			return nil, err
		}
		for i, f := range rows.Schema().Fields() {
			if j.Schema.Index(f.Name) >= 0 {
				continue
			}
			if added, err = added.Widen(dataset.Schema{dataset.Field(f.Name, dataset.Shown(rows.Column(i)))}); err != nil {
				return nil, fmt.Errorf("its rows disagree on a column: %w", err)
			}
		}
	}
	added, err := added.Nearest()
	return j.Schema.With(added), err
}

func (j *job) recast(ctx context.Context, hash string, to dataset.Schema) (string, error) {
	rows, err := j.load(ctx, hash)
	if err != nil || slices.Equal(dataset.Schema(rows.Schema().Fields()).Columns(), to.Columns()) {
		return hash, err
	}
	builder := to.NewBuilder()
	for i := range int(rows.NumRows()) {
		if err := builder.Add(dataset.Row(rows, i)); err != nil {
			return "", err
		}
	}
	p, err := j.put(builder.Batch(), nil)
	return p.Shard, err
}
