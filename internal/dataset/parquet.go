package dataset

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"pathfinder/internal/parallel"
)

// ErrDamaged marks a file whose content is not what its hash says.
var ErrDamaged = errors.New("its content does not match its hash")

// ReadVerified reads a file that must have the given SHA-256.
func ReadVerified(path, hash string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err == nil && Digest(sha256.Sum256(data)).String() != hash {
		return nil, fmt.Errorf("%s is damaged: %w", path, ErrDamaged)
	}
	return data, err
}

// ReadShard reads a Parquet file that must have the given SHA-256, or only some of its columns.
func ReadShard(ctx context.Context, path, hash string, only ...string) (Batch, error) {
	return readShard(ctx, path, hash, named(only))
}

func readShard(ctx context.Context, path, hash string, pick selection) (Batch, error) {
	data, err := ReadVerified(path, hash)
	if err != nil {
		return nil, err
	}
	var (
		schema  Schema
		batches []Batch
	)
	for b, err := range scan(ctx, bytes.NewReader(data), pick, wholeShard) {
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		schema, batches = b.Schema().Fields(), append(batches, b)
	}
	return concatenate(schema, batches)
}

// Head returns the manifest with only the shards that hold its first rows, or with all for 0.
func (m Manifest) Head(rows int) *Manifest {
	for i, shard := range m.Shards {
		if 0 < rows && rows <= shard.Rows {
			m.Shards = m.Shards[:i+1]
			break
		}
		rows -= shard.Rows
	}
	return &m
}

// ReadRows yields the rows of the data set in dir, verifying each shard. Images
// are given by name.
func (m *Manifest) ReadRows(ctx context.Context, dir string) iter.Seq2[Object, error] {
	return parallel.FlatMap(slices.Values(m.Shards), func(shard File) ([]Object, error) {
		b, err := ReadShard(ctx, filepath.Join(dir, shard.Name), shard.Hash)
		if err != nil {
			return nil, err
		}
		b, _ = DetachImages(b)
		rows := make([]Object, b.NumRows())
		for i := range rows {
			rows[i] = Row(b, i)
		}
		return rows, nil
	})
}
