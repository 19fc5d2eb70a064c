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

	"pathfinder/internal/report"
)

// index holds a stage's text in lower case, a row a line, in a file with no name.
// Scanning that is fast enough, and takes no memory but the system's cache.
type index struct {
	file   *os.File // closed by the collector, once a newer result has replaced it
	size   atomic.Int64
	shards []indexed
}

type indexed struct {
	rows         int
	text, titles extent
}

type extent struct {
	offset int64
	bytes  int
}

type searched struct {
	report.Shown
	Answer *string `json:"answer"`
}

func (s *server) index(ctx context.Context, stage *report.Stage) (*index, error) {
	return report.Remember(&s.memo, "index "+stage.Address, stage.Result, func() (*index, error) {
		file, err := os.CreateTemp("", "pf-review-")
		if err != nil {
			return nil, err
		}
		if err := os.Remove(file.Name()); err != nil {
			return nil, err
		}
		x := &index{file: file, shards: make([]indexed, stage.Shards())}
		return x, report.Each(ctx, stage.Shards(), func(shard int) error {
			rows, err := report.ReadShard[searched](ctx, stage, shard)
			if err != nil {
				return err
			}
			var text, titles bytes.Buffer
			encoder := json.NewEncoder(&titles)
			for _, row := range rows {
				row.writeLine(&text)
				err = errors.Join(err, encoder.Encode(s.results.Title(row.Shown)))
			}
			in := &x.shards[shard]
			in.rows = len(rows)
			return errors.Join(err, x.put(&in.text, text.Bytes()), x.put(&in.titles, titles.Bytes()))
		})
	})
}

func (row searched) writeLine(to *bytes.Buffer) {
	texts := []string{row.ID, report.Value(row.Source), report.Value(row.Model), report.Value(row.Question), report.Value(row.Answer), row.Text()}
	for _, option := range report.Value(row.Options) {
		texts = append(texts, option.Text)
	}
	for _, text := range texts {
		to.WriteString(strings.ReplaceAll(strings.ToLower(text), "\n", " "))
		to.WriteByte('\t')
	}
	to.WriteByte('\n')
}

func (x *index) put(at *extent, data []byte) error {
	*at = extent{x.size.Add(int64(len(data))) - int64(len(data)), len(data)}
	_, err := x.file.WriteAt(data, at.offset)
	return err
}

var buffers = sync.Pool{New: func() any { return new([]byte) }}

// read lends out an extent's bytes.
func (x *index) read(at extent, use func([]byte) error) error {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], at.bytes)[:at.bytes]
	if _, err := x.file.ReadAt(*buffer, at.offset); err != nil {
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
func (x *index) search(ctx context.Context, query string) ([]report.Ref, error) {
	wanted, found := terms(query), make([][]report.Ref, len(x.shards))
	err := report.Each(ctx, len(x.shards), func(shard int) error {
		if len(wanted) == 0 {
			for row := range x.shards[shard].rows {
				found[shard] = append(found[shard], report.Ref{Shard: shard, Row: row})
			}
			return nil
		}
		return x.read(x.shards[shard].text, func(text []byte) error {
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
func (x *index) list(refs []report.Ref) ([]listed, error) {
	rows := make([]listed, 0, len(refs))
	for len(rows) < len(refs) {
		shard := refs[len(rows)].Shard
		err := x.read(x.shards[shard].titles, func(titles []byte) error {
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
