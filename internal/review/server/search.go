package server

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"pathfinder/internal/dataset"
	"pathfinder/internal/report"
)

// index holds a stage's text in lower case, a row a line, in a file with no name.
// Scanning that is fast enough, and takes no memory but the system's cache.
type index []indexed // by shard

type indexed struct {
	rows         int
	text, titles extent
}

// scratch is a file that grows with a stage. The collector closes it, once a newer
// result has replaced all its extents.
type scratch struct {
	file *os.File
	size atomic.Int64
}

type extent struct {
	file   *os.File
	offset int64
	bytes  int
}

type searched struct {
	report.Shown
	Answer *string `json:"answer"`
}

func (s *server) index(ctx context.Context, stage *report.Stage) (index, error) {
	into, err := report.Remember(&s.memo, "scratch "+stage.Address, stage.HashOf(0), newScratch)
	if err != nil {
		return nil, err
	}
	return report.RememberShards(ctx, &s.memo, "index", stage, func(shard int) (in indexed, _ error) {
		rows, err := report.ReadShard[searched](ctx, stage, shard)
		var text, titles bytes.Buffer
		encoder := json.NewEncoder(&titles)
		for _, row := range rows {
			row.writeLine(&text)
			err = errors.Join(err, encoder.Encode(s.results.Title(row.Shown)))
		}
		in.rows = len(rows)
		err = errors.Join(err, into.put(&in.text, text.Bytes()), into.put(&in.titles, titles.Bytes()))
		return in, err
	})
}

func newScratch() (*scratch, error) {
	file, err := os.CreateTemp("", "pf-review-")
	if err != nil {
		return nil, err
	}
	return &scratch{file: file}, os.Remove(file.Name())
}

func (row searched) writeLine(to *bytes.Buffer) {
	texts := []string{row.ID, dataset.OrZero(row.Source), dataset.OrZero(row.Model), dataset.OrZero(row.Question), dataset.OrZero(row.Answer), row.Text()}
	for _, option := range dataset.OrZero(row.Options) {
		texts = append(texts, option.Text)
	}
	for _, text := range texts {
		to.WriteString(strings.ReplaceAll(strings.ToLower(text), "\n", " "))
		to.WriteByte('\t')
	}
	to.WriteByte('\n')
}

func (s *scratch) put(at *extent, data []byte) error {
	*at = extent{s.file, s.size.Add(int64(len(data))) - int64(len(data)), len(data)}
	_, err := s.file.WriteAt(data, at.offset)
	return err
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// read lends out an extent's bytes.
func (at extent) read(use func([]byte) error) error {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], at.bytes)[:at.bytes]
	if _, err := at.file.ReadAt(*buffer, at.offset); err != nil {
		return err
	}
	return use(*buffer)
}

// terms are a query's words and quoted phrases, the longest first as the likeliest to be rare.
func terms(query string) (all [][]byte) {
	for i, piece := range strings.Split(strings.ToLower(query), `"`) {
		words := strings.Fields(piece)
		if i%2 == 1 && len(words) > 0 {
			words = []string{strings.Join(words, " ")}
		}
		for _, word := range words {
			all = append(all, []byte(word))
		}
	}
	slices.SortFunc(all, func(a, b []byte) int { return cmp.Or(len(b)-len(a), bytes.Compare(a, b)) })
	return slices.CompactFunc(all, bytes.Equal)
}

// search returns the rows that hold every term, in order.
func (x index) search(ctx context.Context, query string) ([]report.Ref, error) {
	wanted, found := terms(query), make([][]report.Ref, len(x))
	err := report.Each(ctx, len(x), func(shard int) error {
		if len(wanted) == 0 {
			for row := range x[shard].rows {
				found[shard] = append(found[shard], report.Ref{Shard: shard, Row: row})
			}
			return nil
		}
		return x[shard].text.read(func(text []byte) error {
			row := 0
			for line := range bytes.Lines(text) {
				if !slices.ContainsFunc(wanted, func(term []byte) bool { return !bytes.Contains(line, term) }) {
					found[shard] = append(found[shard], report.Ref{Shard: shard, Row: row})
				}
				row++
			}
			return nil
		})
	})
	return slices.Concat(found...), err
}

// list returns the titles of rows that are in order.
func (x index) list(refs []report.Ref) ([]listed, error) {
	rows := make([]listed, 0, len(refs))
	for len(rows) < len(refs) {
		shard := refs[len(rows)].Shard
		err := x[shard].titles.read(func(titles []byte) error {
			lines := slices.Collect(bytes.Lines(titles))
			for len(rows) < len(refs) && refs[len(rows)].Shard == shard {
				row := listed{Ref: refs[len(rows)]}
				if err := json.Unmarshal(lines[row.Row], &row.Title); err != nil {
					return err
				}
				rows = append(rows, row)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return rows, nil
}
