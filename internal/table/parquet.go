package table

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/arrow-go/v18/parquet"

	"pathfinder/internal/dataset"
)

func (f File) scanParquet(ctx context.Context, visit func(Chunk) bool) error {
	in, err := f.Open()
	if err != nil {
		return err
	}
	defer in.Close()
	seekable, ok := in.(parquet.ReaderAtSeeker)
	if !ok {
		return errors.New("a Parquet file cannot be read inside an archive: unpack it")
	}
	before := 0
	for batch, err := range dataset.ScanParquet(ctx, seekable, f.Only...) {
		if err != nil {
			return fmt.Errorf("it cannot be read as Parquet: %w", err)
		}
		first := before + 1
		if before += int(batch.NumRows()); !visit(func() []Record { return batchRecords(batch, first) }) {
			break
		}
	}
	return nil
}

func batchRecords(batch dataset.Batch, first int) []Record {
	records, width := make([]Record, batch.NumRows()), int(batch.NumCols())
	names, values := make([]string, width), make([]any, len(records)*width)
	for j := range names {
		names[j] = batch.ColumnName(j)
		cell := dataset.Cells(batch, j)
		for i := range records {
			values[i*width+j] = cell(i)
		}
	}
	for i := range records {
		records[i] = Record{Line: first + i, Names: names, Values: values[i*width : (i+1)*width]}
	}
	return records
}
