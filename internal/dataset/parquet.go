package dataset

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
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

// ReadShard reads a Parquet file that must have the given SHA-256.
func ReadShard(ctx context.Context, path, hash string) (Batch, error) {
	data, err := ReadVerified(path, hash)
	if err != nil {
		return nil, err
	}
	var (
		schema  Schema
		batches []Batch
	)
	for b, err := range ScanParquet(ctx, bytes.NewReader(data)) {
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		schema, batches = b.Schema().Fields(), append(batches, b)
	}
	return concatenate(schema, batches)
}
