package dataset

import (
	"bytes"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// ReadColumns reads a shard, which must have the given SHA-256, into structs as
// [Decode] does. It unpacks only what T names, down to the fields of a list's elements.
func ReadColumns[T any](ctx context.Context, path, hash string) ([]T, error) {
	data, err := ReadVerified(path, hash)
	if err != nil {
		return nil, err
	}
	rows, err := decodeColumns[T](ctx, data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return rows, nil
}

func decodeColumns[T any](ctx context.Context, data []byte) (rows []T, _ error) {
	f, err := file.NewParquetReader(bytes.NewReader(data))
	if err != nil || f.NumRows() == 0 {
		return nil, err
	}
	r, err := pqarrow.NewFileReader(f, pqarrow.ArrowReadProperties{BatchSize: f.NumRows()}, memory.DefaultAllocator)
	if err != nil {
		return nil, err
	}
	leaves := leavesOf(r.Manifest.Fields, fieldsOf(reflect.TypeFor[T]()))
	if len(leaves) == 0 {
		return make([]T, f.NumRows()), nil
	}
	records, err := r.GetRecordReader(ctx, leaves, nil)
	if err != nil {
		return nil, err
	}
	for int64(len(rows)) < f.NumRows() {
		b, err := records.Read()
		if err != nil {
			return nil, err
		}
		b.Retain() // the rows share its strings
		more, err := Decode[T](b)
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

// leavesOf lists the Parquet columns among some fields that hold the wanted ones.
func leavesOf(have []pqarrow.SchemaField, want []arrow.Field) (leaves []int) {
	for _, h := range have {
		at := slices.IndexFunc(want, func(w arrow.Field) bool { return w.Name == h.Field.Name })
		if at < 0 {
			continue
		}
		if nested, ok := want[at].Type.(arrow.NestedType); ok {
			leaves = append(leaves, leavesOf(h.Children, nested.Fields())...)
		} else if h.IsLeaf() {
			leaves = append(leaves, h.ColIndex)
		}
	}
	return leaves
}
