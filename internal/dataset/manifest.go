package dataset

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"pathfinder/internal/stored"
)

// Readers of Parquet folders skip names that start with an underscore.
const (
	ManifestFile = "_manifest.json"
	DropsFile    = "_rejected.jsonl"
)

// ManifestFormat is the version of a result's folder that this code writes and reads.
const ManifestFormat = 1

// Manifest describes the folder that holds a stage's result: a data set, or a model.
type Manifest struct {
	Format   int      `json:"format"`
	Hash     string   `json:"hash"` // of the rows, or of the model's files
	Rows     int      `json:"rows"` // for a model, those that it was trained on
	Filtered int      `json:"filtered"`
	Rejected int      `json:"rejected"`
	Schema   []Column `json:"schema,omitempty"`
	Shards   []File   `json:"shards,omitempty"`
	Files    []File   `json:"files,omitempty"` // all that is not a shard
	Lineage  Lineage  `json:"lineage"`
	History  []Step   `json:"history,omitempty"`
	Pushed   bool     `json:"pushed,omitempty"` // it needs no store: its images are embedded
}

// File is one file of a result.
type File struct {
	Name string `json:"name"` // within the folder, with forward slashes
	Hash string `json:"sha256"`
	Rows int    `json:"rows,omitempty"`
	Size int64  `json:"bytes,omitempty"` // stated only once it is pushed
}

// Lineage says what made a result, and from what.
type Lineage struct {
	Address string            `json:"address"`
	Key     map[string]string `json:"key"`              // all in the cache key but the rows
	Inputs  map[string]string `json:"inputs,omitempty"` // the hash of each, by address
}

// Step is a stage that a result's rows came through, or that made the model
// which a model started as. A history lists them earliest first, and ends in
// the result's own stage.
type Step struct {
	Address  string            `json:"address"`
	Key      map[string]string `json:"key"`
	Rows     int               `json:"rows"`
	Filtered int               `json:"filtered,omitempty"`
	Rejected int               `json:"rejected,omitempty"`

	// These name objects in the store.
	Drops    string `json:"drops,omitempty"`    // its DropsFile
	Receipts string `json:"receipts,omitempty"` // the hashes of its shards' receipts, one a line
}

// Column is a column as people read it.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Columns describes the schema.
func (s Schema) Columns() []Column {
	columns := make([]Column, len(s))
	for i, f := range s {
		columns[i] = Column{f.Name, typeName(f.Type)}
	}
	return columns
}

func typeName(t arrow.DataType) string {
	switch t := t.(type) {
	case *arrow.ListType:
		return "list<" + typeName(t.Elem()) + ">"
	case *arrow.StructType:
		var fields []string
		for _, c := range Schema(t.Fields()).Columns() {
			fields = append(fields, c.Name+": "+c.Type)
		}
		return "struct<" + strings.Join(fields, ", ") + ">"
	default:
		return t.Name()
	}
}

// ReadManifest reads a folder's manifest. With none, the error is fs.ErrNotExist.
func ReadManifest(dir string) (*Manifest, error) {
	path := filepath.Join(dir, ManifestFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return ParseManifest(data, path)
}

// ParseManifest reads the content of the manifest at path.
func ParseManifest(data []byte, path string) (*Manifest, error) {
	var m Manifest
	if err := stored.DecodeJSON(data, ManifestFormat, &m); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, f := range m.AllFiles() {
		if !fs.ValidPath(f.Name) || !filepath.IsLocal(f.Name) || f.Name == "." || strings.Contains(f.Name, `\`) {
			return nil, fmt.Errorf("%s names %q, which is outside its folder", path, f.Name)
		}
	}
	return &m, nil
}

// AllFiles lists the shards and the other files.
func (m *Manifest) AllFiles() []File {
	return slices.Concat(m.Shards, m.Files)
}

// Overview describes a result that has no rows to show, such as a model.
func (m *Manifest) Overview() Object {
	var files []any
	for _, f := range m.Files {
		files = append(files, f.Name)
	}
	return Object{{"address", m.Lineage.Address}, {"hash", m.Hash}, {"rows", m.Rows}, {"rejected", m.Rejected}, {"files", files}}
}
