package report

import (
	"cmp"
	"context"
	"encoding/json"
	"math/rand/v2"
	"slices"
)

// What the report's sample of rows may take, over all stages.
const (
	sampleRows     = 160
	sampleShards   = 24 // since a shard is read whole
	samplePictures = 48
	sampleBytes    = 6 << 20
)

// excerpt draws rows from shards spread over the stage, within its share of the limits.
func (r *Reader) excerpt(ctx context.Context, s *Stage, sharers int) ([]Item, error) {
	type drawn struct {
		Item
		row Shown
		at  Ref
	}
	shards := min(s.Shards(), max(sampleShards/sharers, 1))
	byShard, pool := make([][]drawn, shards), 0
	spread := func(i int) int { return (2*i + 1) * s.Shards() / (2 * shards) }
	for i := range shards {
		pool += s.RowsIn(spread(i))
	}
	err := Each(ctx, shards, func(i int) error {
		shard := spread(i)
		all, err := ReadShard[whole](ctx, s, shard)
		if err != nil {
			return err
		}
		var rows []whole
		picks := rand.New(rand.NewPCG(uint64(shard), 0)).Perm(len(all))[:min(len(all), 1+sampleRows/sharers*len(all)/max(pool, 1))]
		for _, at := range picks {
			rows = append(rows, all[at])
		}
		before, err := unpruned(ctx, s, shard, rows)
		for j, row := range rows {
			byShard[i] = append(byShard[i], drawn{r.item(row, before[j]), row.Shown, Ref{shard, picks[j]}})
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
	room := sampleBytes / sharers
	sample = slices.DeleteFunc(sample, func(d drawn) bool {
		data, _ := json.Marshal(d.Item) // plain data
		if len(data) > room {
			return true
		}
		room -= len(data)
		return false
	})
	slices.SortFunc(sample, func(a, b drawn) int { return cmp.Or(a.at.Shard-b.at.Shard, a.at.Row-b.at.Row) })
	items := make([]Item, len(sample))
	for i, d := range sample {
		items[i] = d.Item
	}
	return items, err
}
