// Package table streams the rows of data files, as people save them. It knows
// formats, and nothing of what a column means.
//
// A file is cut into chunks in order, which is cheap, and each chunk is parsed
// by whichever goroutine asks for its records.
package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"pathfinder/internal/dataset"
)

// The limits of a file of text.
const (
	maxRowBytes = 16 << 20
	maxDepth    = 64
	maxColumns  = 4096 // of a grid, each of whose rows pays for them all
	// Column-oriented JSON and workbooks cannot stream: a row's cells lie all over the file.
	maxDocumentBytes = 256 << 20
)

// chunkBytes is small enough for a core's cache, and worth a goroutine.
const chunkBytes = 256 << 10

// Extensions name the formats. All but the last two may be followed by .gz.
var Extensions = []string{".jsonl", ".ndjson", ".json", ".csv", ".tsv", ".xlsx", ".parquet"}

// Record is a row as its file has it. Its values are those of a [dataset.Object].
type Record struct {
	Line    int      // where it starts; in Parquet and column-oriented JSON, its number
	Names   []string // often the same slice as the record before has
	Values  []any
	Problem error // why it cannot be read
}

// Object returns the record's names with their values.
func (r Record) Object() dataset.Object {
	o := make(dataset.Object, len(r.Names))
	for i, name := range r.Names {
		o[i] = dataset.Member{Name: name, Value: r.Values[i]}
	}
	return o
}

func recordOf(line int, o dataset.Object) Record {
	r := Record{Line: line}
	for _, m := range o {
		r.Names, r.Values = append(r.Names, m.Name), append(r.Values, m.Value)
	}
	return r
}

// Chunk parses a run of records. It may be called on any goroutine.
type Chunk func() []Record

// File is a data file, and how to read it.
type File struct {
	Name     string
	Open     func() (io.ReadCloser, error) // for Parquet, it must give a file that can seek
	Encoding string                        // of text with no byte order mark; empty for UTF-8
	Sheet    string                        // of a workbook; empty for the only one with a header
	Only     []string                      // if set, the columns that are wanted: a format that can skips the others

	// IsHeader knows the names of a row's columns from a title above them, or from
	// the keys of an object that holds rows.
	IsHeader func(names []string) bool
	// IsFirstRow knows the first row of a table with no header. Its columns are
	// then named 1, 2, ….
	IsFirstRow func(cells []string) bool
}

// Format returns a file's extension, less any .gz, and whether it can be read.
func Format(name string) (extension string, known bool) {
	name, zipped := strings.CutSuffix(strings.ToLower(name), ".gz")
	extension = path.Ext(name)
	return extension, slices.Contains(Extensions, extension) && (!zipped || extension != ".xlsx" && extension != ".parquet")
}

// Stem is a file's name with no folder and no extensions.
func Stem(name string) string {
	base := path.Base(name)
	if strings.EqualFold(path.Ext(base), ".gz") {
		base = base[:len(base)-len(".gz")]
	}
	return strings.TrimSuffix(base, path.Ext(base))
}

// Chunks visits the file's chunks in order, for as long as visit returns true.
func (f File) Chunks(ctx context.Context, visit func(Chunk) bool) error {
	extension, known := Format(f.Name)
	if !known {
		return fmt.Errorf("its format is unknown: a source reads %s", strings.Join(Extensions, ", "))
	}
	untilDone := func(c Chunk) bool { return ctx.Err() == nil && visit(c) }
	var err error
	switch extension {
	case ".parquet":
		err = f.scanParquet(ctx, untilDone)
	case ".xlsx":
		err = f.scanWorkbook(untilDone)
	case ".csv", ".tsv":
		err = f.scanCSV(untilDone)
	default:
		err = f.scanJSON(extension == ".json", untilDone)
	}
	return errors.Join(ctx.Err(), err)
}

// Records visits the file's records in order, for as long as visit returns true.
func (f File) Records(ctx context.Context, visit func(Record) bool) error {
	return f.Chunks(ctx, func(c Chunk) bool {
		return !slices.ContainsFunc(c(), func(r Record) bool { return !visit(r) })
	})
}

// gatherer collects a file's rows, as they are cut from it, into chunks.
type gatherer[Raw any] struct {
	parse   func([]Raw) []Record
	visit   func(Chunk) bool
	rows    []Raw
	bytes   int
	stopped bool
}

// add reports whether more rows are wanted.
func (g *gatherer[Raw]) add(row Raw, size int) bool {
	const overhead = 64 // so that a chunk of empty rows ends too
	g.rows, g.bytes = append(g.rows, row), g.bytes+size+overhead
	if g.bytes >= chunkBytes {
		g.flush()
	}
	return !g.stopped
}

func (g *gatherer[Raw]) flush() {
	if rows := g.rows; len(rows) > 0 && !g.stopped {
		g.stopped = !g.visit(func() []Record { return g.parse(rows) })
		g.rows, g.bytes = make([]Raw, 0, len(rows)+len(rows)/8), 0
	}
}

// end passes on the rows before a fault, which counts only if it was reached.
func (g *gatherer[Raw]) end(err error) error {
	if g.flush(); g.stopped || errors.Is(err, io.EOF) {
		return nil
	}
	return err
}
