package dataset_test

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"pathfinder/internal/dataset"
)

func FuzzManifest(f *testing.F) {
	f.Add(`{"format": 1, "rows": 2, "schema": [{"name": "id", "type": "utf8"}], "shards": [{"name": "data/a.parquet", "sha256": "00", "rows": 2}],
		"files": [{"name": "README.md", "bytes": 3}], "lineage": {"address": "source.s", "key": {"kind": "source"}}, "history": [{"rows": 2}], "pushed": true}`)
	f.Add(`{"format": 1, "files": [{"name": "a/../../b"}, {"name": "/c"}]}`)
	f.Add(`{"rows": "many", "format": 2}`)
	f.Fuzz(func(t *testing.T, text string) {
		m, err := dataset.ParseManifest([]byte(text), "there")
		if err != nil {
			if !strings.HasPrefix(err.Error(), "there") {
				t.Fatalf("the error does not name the file: %v", err)
			}
			return
		}
		for _, file := range m.AllFiles() {
			if !strings.HasPrefix(filepath.Join("/folder", file.Name), "/folder/") {
				t.Fatalf("%q leads out of the folder", file.Name)
			}
		}
		written, _ := dataset.IndentedJSON(m)
		again, err := dataset.ParseManifest(written, "there")
		if rewritten, _ := dataset.IndentedJSON(again); err != nil || !bytes.Equal(rewritten, written) {
			t.Fatalf("%s reads back as %s, %v", written, rewritten, err)
		}
	})
}
