package main

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"pathfinder/internal/dataset"
)

// question has MedMCQA's columns, and about its sizes. Rows that short cost the most a byte.
type question struct {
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

func (r question) cells() []string {
	return []string{r.ID, r.Question, r.A, r.B, r.C, r.D, strconv.Itoa(r.Answer), r.Type, r.Exp, r.Subject, r.Topic}
}

// text has from 1 to twice the mean number of words, and compresses about as prose does.
func (g *generator) text(mean int) string {
	var text strings.Builder
	for range 1 + g.random.IntN(2*mean) {
		text.WriteString(g.words[g.random.IntN(len(g.words))])
		text.WriteByte(' ')
	}
	return strings.TrimSpace(text.String())
}

func (g *generator) question() question {
	return question{
		ID:       fmt.Sprintf("%016x-%016x", g.random.Uint64(), g.random.Uint64()),
		Question: g.text(15), A: g.text(3), B: g.text(3), C: g.text(3), D: g.text(3), Answer: g.random.IntN(4),
		Type: "single", Exp: g.text(25) + "\n" + g.text(25), Subject: g.words[g.random.IntN(21)], Topic: g.text(2),
	}
}

// writeQuestions writes a file in the format of an extension.
func (g *generator) writeQuestions(out io.Writer, extension string, rows int) (err error) {
	put, end := writerFor(extension, out)
	for i := 0; i < rows && err == nil; i++ {
		err = put(g.question())
	}
	return errors.Join(err, end())
}

func writerFor(extension string, out io.Writer) (put func(question) error, end func() error) {
	switch extension {
	case ".csv":
		w := csv.NewWriter(out)
		_ = w.Write(columns) // the error comes again at the end
		return func(r question) error { return w.Write(r.cells()) }, func() error { w.Flush(); return w.Error() }
	case ".parquet": // as the Hub has them
		w := parquet.NewGenericWriter[question](out, parquet.Compression(&parquet.Snappy), parquet.MaxRowsPerRowGroup(1000),
			parquet.DataPageVersion(1), parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain))
		return func(r question) error {
			_, err := w.Write([]question{r})
			return err
		}, w.Close
	default:
		encoder := dataset.JSONEncoder(out)
		return func(r question) error { return encoder.Encode(r) }, func() error { return nil }
	}
}
