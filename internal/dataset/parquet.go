package dataset

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"golang.org/x/sync/semaphore"
)

// ErrDamaged marks a file whose content is not what its hash says.
var ErrDamaged = errors.New("its content does not match its hash")

// encoders holds a token for each Marshal under way. One takes some 30 MB, and
// more of them than there are cores would be no faster.
var encoders = semaphore.NewWeighted(int64(runtime.GOMAXPROCS(0)))

// Marshal returns a batch as a Parquet file. The same rows give the same bytes.
func Marshal(b Batch) ([]byte, error) {
	_ = encoders.Acquire(context.Background(), 1) // which is never cancelled
	defer encoders.Release(1)
	var buf bytes.Buffer
	// Rows are mostly prose, on which dictionaries and statistics only cost time.
	properties := parquet.NewWriterProperties(
		parquet.WithCompression(compress.Codecs.Zstd),
		parquet.WithCompressionLevel(1),
		parquet.WithDictionaryDefault(false),
		parquet.WithStats(false),
	)
	w, err := pqarrow.NewFileWriter(b.Schema(), &buf, properties, pqarrow.NewArrowWriterProperties(pqarrow.WithStoreSchema()))
	if err != nil {
		return nil, err
	}
	if err := errors.Join(w.Write(b), w.Close()); err != nil {
		return nil, err
	}
	return buf.Bytes(), nil
}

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
