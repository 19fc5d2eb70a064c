package dataset

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
)

// ReadColumns reads a shard, which must have the given SHA-256, into structs as
// [Decode] does. It unpacks only what T names, down to the fields of a list's elements.
func ReadColumns[T any](ctx context.Context, path, hash string) ([]T, error) {
	wanted := fieldsOf(reflect.TypeFor[T]())
	b, err := readShard(ctx, path, hash, func(have []pqarrow.SchemaField) []int { return leavesOf(have, wanted) })
	if err != nil || b.NumRows() == 0 {
		return nil, err
	}
	rows, err := Decode[T](b)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return rows, nil
}

// selection picks a file's Parquet columns. To pick none is to read all.
type selection func(fields []pqarrow.SchemaField) (leaves []int)

func named(names []string) selection {
	return func(fields []pqarrow.SchemaField) (leaves []int) {
		for _, f := range fields {
			if slices.Contains(names, f.Field.Name) {
				leaves = append(leaves, leavesUnder(f)...)
			}
		}
		return leaves
	}
}

func leavesUnder(f pqarrow.SchemaField) (leaves []int) {
	if f.IsLeaf() {
		return []int{f.ColIndex}
	}
	for _, child := range f.Children {
		leaves = append(leaves, leavesUnder(child)...)
	}
	return leaves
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
