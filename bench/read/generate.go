package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"pathfinder/internal/dataset"
	"pathfinder/reasoning"
)

// row has MedMCQA's columns, and about its sizes. Rows that short cost the most a byte.
type row struct {
	ID       string `json:"id"           parquet:"id"`
	Question string `json:"question"     parquet:"question"`
	A        string `json:"opa"          parquet:"opa"`
	B        string `json:"opb"          parquet:"opb"`
	C        string `json:"opc"          parquet:"opc"`
	D        string `json:"opd"          parquet:"opd"`
	Answer   int    `json:"cop"          parquet:"cop"`
	Type     string `json:"choice_type"  parquet:"choice_type"`
	Exp      string `json:"exp"          parquet:"exp"`
	Subject  string `json:"subject_name" parquet:"subject_name"`
	Topic    string `json:"topic_name"   parquet:"topic_name"`
}

var columns = strings.Fields("id question opa opb opc opd cop choice_type exp subject_name topic_name")

func (r row) cells() []string {
	return []string{r.ID, r.Question, r.A, r.B, r.C, r.D, strconv.Itoa(r.Answer), r.Type, r.Exp, r.Subject, r.Topic}
}

// generator draws words as often as the sample has them, so that its text
// compresses about as prose does.
type generator struct {
	words  []string
	random *rand.Rand
}

func newGenerator() (*generator, error) {
	g := &generator{random: rand.New(rand.NewPCG(1, 2))}
	text, err := os.ReadFile(filepath.Join("pipelines", "sample", "train.jsonl"))
	if err != nil {
		return nil, fmt.Errorf("run this from the repository's root: %w", err)
	}
	for line := range strings.Lines(string(text)) {
		var item reasoning.Item
		if err := json.Unmarshal([]byte(line), &item); err != nil {
			return nil, err
		}
		g.words = append(g.words, strings.Fields(item.Question+" "+item.Reasoning)...)
	}
	return g, nil
}

// text has from 1 to twice the mean number of words.
func (g *generator) text(mean int) string {
	var text strings.Builder
	for range 1 + g.random.IntN(2*mean) {
		text.WriteString(g.words[g.random.IntN(len(g.words))])
		text.WriteByte(' ')
	}
	return strings.TrimSpace(text.String())
}

func (g *generator) row() row {
	return row{
		ID:       fmt.Sprintf("%016x-%016x", g.random.Uint64(), g.random.Uint64()),
		Question: g.text(15), A: g.text(3), B: g.text(3), C: g.text(3), D: g.text(3), Answer: g.random.IntN(4),
		Type: "single", Exp: g.text(25) + "\n" + g.text(25), Subject: g.words[g.random.IntN(21)], Topic: g.text(2),
	}
}

// counter counts the bytes on their way to a file.
type counter struct {
	io.Writer
	bytes int64
}

func (c *counter) Write(p []byte) (int, error) {
	c.bytes += int64(len(p))
	return c.Writer.Write(p)
}

// write makes a file of about a size, in the format of its extension.
func (g *generator) write(path string, size int64) (rows int, err error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	buffer := bufio.NewWriterSize(file, 1<<20)
	out := &counter{Writer: buffer}
	put, end := writerFor(filepath.Ext(path), out)
	for ; out.bytes < size && err == nil; rows++ {
		err = put(g.row())
	}
	return rows, errors.Join(err, end(), buffer.Flush(), file.Sync(), file.Close())
}

func writerFor(extension string, out io.Writer) (put func(row) error, end func() error) {
	switch extension {
	case ".csv":
		w := csv.NewWriter(out)
		_ = w.Write(columns) // the error comes again at the end
		return func(r row) error { return w.Write(r.cells()) }, func() error { w.Flush(); return w.Error() }
	case ".parquet": // as the Hub has them
		w := parquet.NewGenericWriter[row](out, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(1000),
			parquet.DataPageVersion(1), parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain))
		return func(r row) error {
			_, err := w.Write([]row{r})
			return err
		}, w.Close
	default:
		encoder := dataset.JSONEncoder(out)
		return func(r row) error { return encoder.Encode(r) }, func() error { return nil }
	}
}
