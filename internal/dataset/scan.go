package dataset

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/sourcegraph/conc/panics"
)

// batchLimit is the most that a scan reads at a time.
type batchLimit struct{ bytes, rows int64 }

var (
	inCache    = batchLimit{256 << 10, 1024}
	wholeShard = batchLimit{64 << 20, 1 << 16}
)

// ScanParquet streams any Parquet file, or only some of its columns. It ends after an error.
func ScanParquet(ctx context.Context, from parquet.ReaderAtSeeker, only ...string) iter.Seq2[Batch, error] {
	return scan(ctx, from, named(only), inCache)
}

func scan(ctx context.Context, from parquet.ReaderAtSeeker, pick selection, limit batchLimit) iter.Seq2[Batch, error] {
	return func(yield func(Batch, error) bool) {
		var records pqarrow.RecordReader
		err := unpanicked(func() (err error) {
			records, err = openParquet(ctx, from, pick, limit)
			return err
		})
		for err == nil {
			var b Batch
			err = unpanicked(func() (err error) {
				if b, err = records.Read(); err == nil {
					b.Retain() // the reader releases it at the next step
				}
				return err
			})
			if err == nil && !yield(b, nil) || b == nil && records.Err() == nil && errors.Is(err, io.EOF) {
				return
			}
		}
		yield(nil, err)
	}
}

// unpanicked is for Arrow, which panics on some damaged files.
func unpanicked(do func() error) (err error) {
	if crash := panics.Try(func() { err = do() }); crash != nil {
		return fmt.Errorf("%v", crash.Value)
	}
	return err
}

// slim drops what a scan has no use for. A large file describes many thousands of
// column chunks, and the collector would walk all that at each of its cycles.
func slim(m *metadata.FileMetaData) {
	for _, group := range m.RowGroups {
		for _, c := range group.Columns {
			c.OffsetIndexOffset, c.OffsetIndexLength, c.ColumnIndexOffset, c.ColumnIndexLength = nil, nil, nil, nil
			if d := c.MetaData; d != nil {
				d.Statistics, d.SizeStatistics, d.EncodingStats, d.KeyValueMetadata, d.PathInSchema = nil, nil, nil, nil, nil
			}
		}
	}
}

func openParquet(ctx context.Context, from parquet.ReaderAtSeeker, pick selection, limit batchLimit) (pqarrow.RecordReader, error) {
	// A page at a time: some writers put a whole file in one row group.
	properties := parquet.NewReaderProperties(pageMemory{})
	properties.BufferedStreamEnabled = true
	f, err := file.NewParquetReader(from, file.WithReadProps(properties))
	if err != nil {
		return nil, err
	}
	if err := checkShard(f.MetaData()); err != nil {
		return nil, err
	}
	slim(f.MetaData())
	var bytes int64
	for i := range f.NumRowGroups() {
		bytes += f.MetaData().RowGroup(i).TotalByteSize()
	}
	rows := max(min(limit.bytes*f.NumRows()/max(bytes, 1), limit.rows, f.NumRows()), 1)
	r, err := pqarrow.NewFileReader(f, pqarrow.ArrowReadProperties{BatchSize: rows, PreAllocBinaryData: true}, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	return r.GetRecordReader(ctx, pick(r.Manifest.Fields), nil)
}
