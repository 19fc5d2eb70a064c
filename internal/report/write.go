package report

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"

	"pathfinder/internal/dataset"
)

// FileName is the report's name among the results.
const FileName = "report.html"

// What the report's sample of rows may take, over all stages.
const (
	sampleRows     = 160
	sampleShards   = 24 // since a shard is read whole
	samplePictures = 48
	sampleBytes    = 6 << 20
)

// Path is where the report lies by default, as relative as the results' folder was.
func (r *Reader) Path() string { return r.path }

// Write writes the report to a file, unless that file already shows these results.
func (r *Reader) Write(ctx context.Context, path string) error {
	stages, err := r.Stages()
	if err != nil {
		return err
	}
	page := r.Page()
	page.version, page.Items = r.version(stages), map[string][]Item{}
	if holds(path, page.version) {
		return nil
	}
	overview, err := r.Overview(ctx, stages)
	if err != nil {
		return err
	}
	page.Overview = &overview
	featured, err := r.Featured(ctx, stages)
	if err != nil {
		return err
	}
	for _, s := range featured {
		if page.Items[s.Address], err = r.sampleItems(ctx, s, len(featured)); err != nil {
			return err
		}
	}
	html, err := page.HTML()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return renameio.WriteFile(path, html, 0o666)
}

// version names all that the report depends on, this program included.
func (r *Reader) version(stages []*Stage) string {
	program, _ := os.Executable()
	states, _ := json.Marshal(stages) // plain data
	parts := []string{r.file, string(states), stamp(program), stamp(r.AnswersFile())}
	for _, s := range stages {
		parts = append(parts, stamp(s.log))
		for _, f := range s.manifest.Files {
			parts = append(parts, f.Hash)
		}
	}
	return dataset.Hash(parts).String()
}

func holds(path, version string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, 128))
	return bytes.Contains(head, []byte(version))
}

// sampleItems draws rows from shards spread over the stage, within its share of the limits.
func (r *Reader) sampleItems(ctx context.Context, s *Stage, sharers int) ([]Item, error) {
	type drawn struct {
		Item
		row Shown
	}
	shards := min(s.Shards(), max(sampleShards/sharers, 1))
	byShard := make([][]drawn, shards)
	err := Each(ctx, shards, func(i int) error {
		shard := (2*i + 1) * s.Shards() / (2 * shards)
		all, err := ReadShard[whole](ctx, s, shard)
		if err != nil {
			return err
		}
		var rows []whole
		picks := rand.New(rand.NewPCG(uint64(shard), 0)).Perm(len(all))
		for _, at := range picks[:min(len(all), max(sampleRows/sharers/shards, 1))] {
			rows = append(rows, all[at])
		}
		before, err := unpruned(ctx, s, shard, rows)
		for j, row := range rows {
			byShard[i] = append(byShard[i], drawn{r.item(row, before[j]), row.Shown})
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	// The limits cut a shuffled list, so that they favour no part of the stage.
	sample, pictures := slices.Concat(byShard...), 0
	rand.New(rand.NewPCG(0, 0)).Shuffle(len(sample), func(i, j int) { sample[i], sample[j] = sample[j], sample[i] })
	sample = slices.DeleteFunc(sample, func(d drawn) bool {
		pictures += d.Pictures
		return d.Pictures > 0 && pictures > max(samplePictures/sharers, d.Pictures)
	})
	err = Each(ctx, len(sample), func(i int) error {
		sample[i].Images = r.pictures(sample[i].row, r.thumbnail)
		return nil
	})
	items, room := []Item{}, sampleBytes/sharers
	for _, d := range sample {
		if data, _ := json.Marshal(d.Item); len(data) <= room {
			items, room = append(items, d.Item), room-len(data)
		}
	}
	return items, err
}
