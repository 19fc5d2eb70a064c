package dataset_test

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"testing"

	"pathfinder/internal/dataset"
	"pathfinder/internal/stored"
)

func TestAShardStatesItsFormat(t *testing.T) {
	type row struct {
		ID string `json:"id"`
	}
	read := func(file []byte) (rows []row, err error) {
		for b, failed := range dataset.ScanParquet(t.Context(), bytes.NewReader(file)) {
			if err = failed; err == nil {
				rows, err = dataset.Decode[row](b)
			}
		}
		return rows, err
	}
	released, err := os.ReadFile("testdata/format-1.parquet") // never made again
	if rows, failed := read(released); !slices.Equal(rows, []row{{"a"}}) {
		t.Fatal(rows, err, failed)
	}
	written, err := dataset.Marshal(dataset.Encode([]row{{"a"}}))
	const stated = "pathfinder.format\x18\x01" // and then a value of one byte, in Thrift
	if _, refusal := read(bytes.Replace(written, []byte(stated+"1"), []byte(stated+"2"), 1)); !errors.Is(refusal, stored.ErrNewer) {
		t.Fatal(err, refusal)
	}
}
