package runner

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"pathfinder/internal/dataset"
)

// view is a result as a folder: its manifest, and where the store has each file.
type view struct {
	dataset.Manifest
	sources map[string]string // by name
}

func (j *job) view() (*view, error) {
	sum := total(j.result.Parts)
	v := &view{sources: map[string]string{}, Manifest: dataset.Manifest{
		Format: dataset.ManifestFormat, Hash: j.result.hash,
		Rows: sum.Rows, Filtered: sum.Filtered, Rejected: sum.Rejected,
		Schema:  j.columns().Columns(),
		Files:   slices.Clone(j.result.Model),
		Lineage: dataset.Lineage{Address: j.Address(), Key: j.key, Inputs: map[string]string{}},
	}}
	for _, b := range j.Needs() {
		if hash := j.jobs[b].result.hash; hash != "" {
			v.Lineage.Inputs[b.Address()] = hash
		}
	}
	for _, f := range j.result.Model {
		v.sources[f.Name] = filepath.Join(j.store.ModelDir(j.result.Model), f.Name)
	}
	add := func(to *[]dataset.File, f dataset.File) {
		*to, v.sources[f.Name] = append(*to, f), j.store.Path(f.Hash)
	}
	addShard := func(hash string, rows int) {
		// datasets takes every file in a folder for rows, unless some name a split.
		add(&v.Shards, dataset.File{Name: fmt.Sprintf("part-%06d-train.parquet", len(v.Shards)), Hash: hash, Rows: rows})
	}
	for _, p := range j.result.Parts {
		if p.Shard != "" {
			addShard(p.Shard, p.Rows)
		}
	}
	if j.Kind.MakesRows() && sum.Rows == 0 { // other readers learn the columns only from a shard
		hash, err := j.putEncoded(dataset.Marshal(j.columns().Empty()))
		if err != nil {
			return nil, err
		}
		addShard(hash, 0)
	}
	var drops string
	var err error
	if sum.Filtered+sum.Rejected > 0 {
		if drops, err = j.listDrops(); err != nil {
			return nil, err
		}
		add(&v.Files, dataset.File{Name: dataset.DropsFile, Hash: drops})
	}
	if v.History, err = j.history(drops); err != nil {
		return nil, err
	}
	if s := j.result.Summary; s != nil {
		for _, f := range s.Files {
			add(&v.Files, f)
		}
	}
	return v, nil
}

// listDrops stores all of the job's drops as JSON Lines, and returns the hash.
func (j *job) listDrops() (hash string, err error) {
	var inputs []string
	for _, p := range j.result.Parts {
		inputs = append(inputs, p.Drops)
	}
	key := j.action("drops", inputs...)
	if j.recall(key, &hash) && j.store.Has(hash) {
		return hash, nil
	}
	var lines bytes.Buffer
	encoder := dataset.JSONEncoder(&lines)
	for _, p := range j.result.Parts {
		drops, err := j.loadDrops(p)
		for _, d := range drops {
			err = errors.Join(err, encoder.Encode(d))
		}
		if err != nil {
			return "", err
		}
	}
	if hash, err = j.store.Put(lines.Bytes()); err != nil {
		return "", err
	}
	return hash, j.record(key, hash)
}

// minLinkBytes is the size from which a file in out/ is a hard link to the store's, as
// every shard is. Smaller ones are copies, so that editing a model's config does not damage it.
const minLinkBytes = 1 << 20

func (v *view) build(dir string, manifest []byte) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	for _, f := range v.Shards {
		if err := linkOrCopy(v.sources[f.Name], filepath.Join(dir, f.Name)); err != nil {
			return err
		}
	}
	for _, f := range v.Files {
		from, to, place := v.sources[f.Name], filepath.Join(dir, f.Name), copyFile
		if info, err := os.Stat(from); err == nil && info.Size() >= minLinkBytes {
			place = linkOrCopy
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), place(from, to)); err != nil {
			return err
		}
	}
	return os.WriteFile(filepath.Join(dir, dataset.ManifestFile), manifest, 0o666)
}

func linkOrCopy(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	return copyFile(from, to)
}

func copyFile(from, to string) error {
	src, err := os.Open(from)
	if err != nil {
		return err
	}
	defer src.Close()
	dst, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666) // never through a link into the store
	if err != nil {
		return err
	}
	_, err = io.Copy(dst, src)
	return errors.Join(err, dst.Close())
}
