package share

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"pathfinder/internal/dataset"
	"pathfinder/internal/picture"
)

// maxImageBytes is where a pushed shard ends, so that memory is bounded however
// large the images are.
var maxImageBytes = 16 << 20

// sendShards sends the rows, and puts their shards and schema in m.
func (p *pusher) sendShards(ctx context.Context, m *dataset.Manifest) (err error) {
	if len(p.result.Shards) == 0 {
		return nil
	}
	m.Shards, err = gather(ctx, p.result.Shards, func(ctx context.Context, shard dataset.File) (files []dataset.File, _ error) {
		err := p.pack(ctx, shard, func(b dataset.Batch) error {
			if shard == p.result.Shards[0] && len(files) == 0 {
				p.census.setSchema(b)
			}
			data, err := dataset.Marshal(b)
			if err != nil {
				return err
			}
			f, err := p.sendBytes(ctx, shard.Name, data)
			f.Rows = int(b.NumRows())
			files = append(files, f)
			return err
		})
		return files, err
	})
	hashes := make([]string, len(m.Shards))
	for i, f := range m.Shards {
		// The number keeps the order for plain readers, and the hash keeps one
		// that has listed a version from opening another's file.
		m.Shards[i].Name, hashes[i] = fmt.Sprintf("data/train-%06d-%.16s.parquet", i, f.Hash), f.Hash
	}
	m.Hash, m.Schema = dataset.Hash(hashes).String(), p.census.schema
	return err
}

// pack yields a shard as it may leave: without meta, with its images, and so perhaps in pieces.
func (p *pusher) pack(ctx context.Context, shard dataset.File, yield func(dataset.Batch) error) error {
	b, imageOf, err := ReadShard(ctx, p.dir, shard, p.Store)
	if err != nil {
		return err
	}
	if !p.Meta {
		b = slices.DeleteFunc(dataset.Schema(b.Schema().Fields()), func(f arrow.Field) bool { return f.Name == "meta" }).Join(b)
	}
	rows, err := dataset.Decode[counted](b)
	if err != nil {
		return err
	}
	p.census.add(rows)

	start, size, images := 0, 0, map[string][]byte{}
	flush := func(end int) error {
		piece, err := dataset.EmbedImages(b.NewSlice(int64(start), int64(end)), func(name string) ([]byte, error) { return images[name], nil })
		if err != nil {
			return err
		}
		start, size, images = end, 0, map[string][]byte{}
		return yield(piece)
	}
	for i, row := range rows {
		if size >= maxImageBytes {
			if err := flush(i); err != nil {
				return err
			}
		}
		for _, name := range row.images() {
			if images[name], err = imageOf(name); err != nil {
				return err
			}
			size += len(images[name])
		}
	}
	return flush(len(rows))
}

// ReadShard reads a shard of the result in dir, pushed or not, or only some columns.
// Its images column holds names, and imageOf gives their bytes.
func ReadShard(ctx context.Context, dir string, shard dataset.File, storeDir string, only ...string) (b dataset.Batch, imageOf func(name string) ([]byte, error), err error) {
	if b, err = dataset.ReadShard(ctx, filepath.Join(dir, shard.Name), shard.Hash, only...); err != nil {
		return nil, nil, err
	}
	b, embedded := dataset.DetachImages(b)
	if embedded == nil {
		return b, picture.In(storeDir).Bytes, nil
	}
	return b, func(name string) ([]byte, error) {
		if !picture.IsName(name) || name[:64] != describe("", embedded[name]).Hash {
			return nil, fmt.Errorf("%s: the image %q is not named by its hash", shard.Name, name)
		}
		return embedded[name], nil
	}, nil
}
