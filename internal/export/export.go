// Package export writes a result as chat JSON Lines, for other trainers.
package export

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"pathfinder/internal/dataset"
	"pathfinder/internal/parallel"
	"pathfinder/internal/share"
	"pathfinder/internal/stored"
	"pathfinder/reasoning"
)

// imagesFolder lies beside the exported file.
const imagesFolder = "images"

// Options say what is exported, and how.
type Options struct {
	Dir    string // a stage's folder, or a pulled one
	Store  string // which has its images, unless it was pulled
	Format string // one of [Formats]; by default, as suits its columns
	Prompt *reasoning.Prompt
}

// Counts say what became of the rows.
type Counts struct{ Written, Traceless int }

// row holds no column that a policy may not see, beyond those that its rewards need.
type row struct {
	ID       string             `json:"id"`
	Kind     reasoning.Kind     `json:"kind"`
	Question string             `json:"question"`
	Options  []reasoning.Option `json:"options"`
	Answer   string             `json:"answer"`
	Images   []string           `json:"images"`
	Trace    *string            `json:"trace"`
	*reasoning.Graph

	place   place
	imageOf func(name string) ([]byte, error)
}

type place struct {
	shard string
	row   int
}

type exporter struct {
	Options
	format
	result    *dataset.Manifest
	leaders   []row // see [exporter.survey]
	hasImages bool
	counts    Counts
}

// ToWriter exports rows that have no images.
func ToWriter(ctx context.Context, options Options, out io.Writer) (Counts, error) {
	e, err := start(ctx, options)
	if err != nil {
		return Counts{}, err
	}
	if e.hasImages {
		return Counts{}, errors.New("the rows have images, which go beside a file: name one, as in pf export PATH data/train.jsonl")
	}
	err = e.write(ctx, out, "")
	return e.counts, err
}

// ToFile exports rows, with their images in a folder beside the file.
func ToFile(ctx context.Context, options Options, name string) (Counts, error) {
	e, err := start(ctx, options)
	if err != nil {
		return Counts{}, err
	}
	dir := filepath.Dir(name)
	if err := cmp.Or(stored.Writable(dir, "name a file in another folder"), os.MkdirAll(dir, 0o777)); err != nil {
		return Counts{}, err
	}
	file, err := renameio.NewPendingFile(name, renameio.WithTempDir(dir), renameio.WithPermissions(0o666))
	if err != nil {
		return Counts{}, err
	}
	defer func() { _ = file.Cleanup() }()
	if err := e.write(ctx, file, dir); err != nil {
		return Counts{}, err
	}
	if e.Format == llamaFactory {
		if err := register(name, e.hasImages); err != nil {
			return Counts{}, err
		}
	}
	return e.counts, file.CloseAtomicallyReplace()
}

func start(ctx context.Context, options Options) (e *exporter, err error) {
	e = &exporter{Options: options}
	if e.result, err = share.ReadResult(e.Dir); err != nil {
		return nil, err
	}
	if len(e.result.Shards) == 0 {
		return nil, fmt.Errorf("%s is a model, which other trainers read as it is", e.Dir)
	}
	if e.result.Rows == 0 {
		return nil, fmt.Errorf("%s has no rows to export: pf report shows which stage left them out, and why", e.Dir)
	}
	hasTraces := slices.ContainsFunc(e.result.Schema, func(c dataset.Column) bool { return c.Name == "trace" })
	named := e.Format != ""
	if !named {
		e.Format = defaultForTraces
	}
	if e.format = formats[e.Format]; hasTraces || !e.needsTrace {
		err = e.survey(ctx)
	}
	if err == nil && len(e.leaders) == 0 && !named {
		e.Format, e.format = defaultForOthers, formats[defaultForOthers]
		err = e.survey(ctx)
	}
	switch {
	case err != nil || len(e.leaders) > 0:
		return e, err
	case e.needsTrace:
		return nil, fmt.Errorf("%s has no traces: export an unfold stage, or its prompts with --format %s", e.Dir, defaultForOthers)
	}
	return nil, fmt.Errorf("%s has no rows", e.Dir)
}

func (e *exporter) takes(r row) bool { return !e.needsTrace || r.Trace != nil && *r.Trace != "" }

// survey finds the first row, and the first to fill each list. These are written
// first, since datasets takes a column's type from the start of a file, and fails
// where a list that was always empty there has an item.
func (e *exporter) survey(ctx context.Context) error {
	var seen [4]bool
	for r, err := range e.rows(ctx) {
		if err != nil {
			return err
		}
		leads := false
		for i, has := range []bool{true, len(r.Images) > 0, !e.needsTrace && len(r.Options) > 0, !e.needsTrace && r.Graph != nil && len(r.Edges) > 0} {
			if has && !seen[i] && e.takes(r) {
				seen[i], leads = true, true
			}
		}
		if leads {
			e.leaders = append(e.leaders, r)
		}
	}
	e.hasImages = seen[1]
	return nil
}

func (e *exporter) rows(ctx context.Context) iter.Seq2[row, error] {
	columns := []string{"id", "kind", "question", "options", "answer", "images", "trace"}
	if !e.needsTrace {
		columns = append(columns, "nodes", "edges", "paths")
	}
	return parallel.FlatMap(slices.Values(e.result.Shards), func(shard dataset.File) ([]row, error) {
		b, imageOf, err := share.ReadShard(ctx, e.Dir, shard, e.Store, columns...)
		if err = errors.Join(err, ctx.Err()); err != nil {
			return nil, err
		}
		rows, err := dataset.Decode[row](b)
		for i := range rows {
			rows[i].place, rows[i].imageOf = place{shard.Name, i}, imageOf
		}
		return rows, err
	})
}

func (e *exporter) write(ctx context.Context, to io.Writer, dir string) error {
	out := bufio.NewWriterSize(to, 1<<16)
	for _, r := range e.leaders {
		if err := e.writeRow(out, dir, r); err != nil {
			return err
		}
	}
	for r, err := range e.rows(ctx) {
		switch {
		case err != nil:
		case !e.takes(r):
			e.counts.Traceless++
		case !slices.ContainsFunc(e.leaders, func(leader row) bool { return leader.place == r.place }):
			err = e.writeRow(out, dir, r)
		}
		if err != nil {
			return err
		}
	}
	return out.Flush()
}

func (e *exporter) writeRow(out io.Writer, dir string, r row) error {
	prompt, err := e.Prompt.Render(reasoning.Item{Kind: r.Kind, Question: r.Question, Options: r.Options, Images: r.Images})
	if err != nil {
		return fmt.Errorf("row %s: %w", r.ID, err)
	}
	line := append(dataset.Object{{Name: "id", Value: r.ID}}, e.fields(r, prompt)...)
	if e.hasImages { // otherwise TRL would take the data for a vision model's
		paths := []string{}
		for _, name := range r.Images {
			if err := saveImage(filepath.Join(dir, imagesFolder), name, r.imageOf); err != nil {
				return err
			}
			paths = append(paths, path.Join(imagesFolder, name))
		}
		line = append(line, dataset.Member{Name: "images", Value: paths})
	}
	text, err := line.MarshalJSON()
	if err == nil {
		_, err = out.Write(append(text, '\n'))
	}
	e.counts.Written++
	return err
}

// saveImage leaves a file that is there: its name is the hash of its content.
func saveImage(dir, name string, imageOf func(string) ([]byte, error)) error {
	data, err := imageOf(name) // which also checks the name
	if err != nil {
		return err
	}
	if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.Size() == int64(len(data)) {
		return nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, name), data, 0o666)
}
