package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"pathfinder/internal/dataset"
)

// part is a stored shard, with the rows that were dropped on the way to it.
type part struct {
	Shard    string `json:"shard,omitempty"` // its hash; empty if no row is left
	Rows     int    `json:"rows"`
	Drops    string `json:"drops,omitempty"` // their hash, if there are any
	Filtered int    `json:"filtered,omitempty"`
	Rejected int    `json:"rejected,omitempty"`
	Receipts string `json:"receipts,omitempty"` // their hash, if a row used a stored reply
	Images   string `json:"images,omitempty"`   // the hash of their list, if a row has any

	// draftOf marks rows that a plan could not finish. Their shard is an earlier
	// stage's, and these are the columns that they would have.
	draftOf dataset.Schema
}

func (p part) isDraft() bool { return p.draftOf != nil }

func shardHashes(parts []part) []string {
	var hashes []string
	for _, p := range parts {
		if p.Shard != "" {
			hashes = append(hashes, p.Shard)
		}
	}
	return hashes
}

func total(parts []part) (sum part) {
	for _, p := range parts {
		sum.Rows += p.Rows
		sum.Filtered += p.Filtered
		sum.Rejected += p.Rejected
	}
	return sum
}

// intact reports whether the store still has all of the parts' files.
func (r *run) intact(parts ...part) bool {
	return !slices.ContainsFunc(parts, func(p part) bool {
		return p.Images != "" && !r.store.HasImages(p.Images) ||
			slices.ContainsFunc([]string{p.Shard, p.Drops, p.Receipts}, func(hash string) bool { return hash != "" && !r.store.Has(hash) })
	})
}

// put stores rows, which may be nil, and drops.
func (r *run) put(rows dataset.Batch, drops []dataset.Drop) (part, error) {
	return r.putWith(r.store.Put, rows, drops)
}

func (r *run) putWith(putShard func([]byte) (string, error), rows dataset.Batch, drops []dataset.Drop) (p part, err error) {
	if rows != nil && rows.NumRows() > 0 {
		p.Rows = int(rows.NumRows())
		err = dataset.WithMarshaled(rows, func(file []byte) (err error) {
			p.Shard, err = putShard(file)
			return err
		})
		if err != nil {
			return p, err
		}
		if slices.ContainsFunc(r.stages, func(j *job) bool { return j.Inputs != nil }) {
			if p.Images, err = r.store.PutImages(imagesIn(rows)); err != nil {
				return p, err
			}
			r.recent.add(p.Shard, rows)
		}
	}
	for _, d := range drops {
		if d.Filtered {
			p.Filtered += d.Count()
		} else {
			p.Rejected++
		}
	}
	if len(drops) > 0 {
		p.Drops, err = r.putEncoded(dataset.MarshalDrops(drops))
	}
	return p, err
}

func (r *run) putEncoded(data []byte, err error) (string, error) {
	if err != nil {
		return "", err
	}
	return r.store.Put(data)
}

// load returns a shard's rows.
func (r *run) load(ctx context.Context, hash string) (dataset.Batch, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if b := r.recent.find(hash); b != nil {
		return b, nil
	}
	b, err := dataset.ReadShard(ctx, r.store.Path(hash), hash)
	return b, r.noticeDamage(err)
}

func (r *run) loadDrops(p part) ([]dataset.Drop, error) {
	if p.Drops == "" {
		return nil, nil
	}
	drops, err := dataset.ReadDrops(r.store.Path(p.Drops), p.Drops)
	return drops, r.noticeDamage(err)
}

// noticeDamage handles the rot that leaves a file's size and time as they were.
// Its neighbours may have it too, so the next run reads them all.
func (r *run) noticeDamage(err error) error {
	if !errors.Is(err, dataset.ErrDamaged) {
		return err
	}
	r.store.Distrust()
	return fmt.Errorf("%w; run again to rebuild it", err)
}

type pictured struct {
	Images []string `json:"images"`
}

// imagesIn returns the names in the rows' images column, if they have one of that form.
func imagesIn(rows dataset.Batch) (names []string) {
	decoded, _ := dataset.Decode[pictured](rows)
	for _, row := range decoded {
		names = append(names, row.Images...)
	}
	return names
}
