package table

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
)

// scanCSV takes for the delimiter the one that gives the best header.
func (f File) scanCSV(visit func(Chunk) bool) error {
	in, err := f.openText()
	if err != nil {
		return err
	}
	defer in.Close()
	var (
		seen      bytes.Buffer // what the search has read, to be read again
		best      heading
		delimiter = ','
	)
	for _, candidate := range ",;\t|" {
		again := io.MultiReader(bytes.NewReader(seen.Bytes()), io.TeeReader(in, &seen))
		if h := f.findHeading(csvGrid(again, candidate, 0, 0)); h.better(best) {
			best, delimiter = h, candidate
		}
		if best.known && !best.numbered {
			break
		}
	}
	return best.scan(splitGrid(io.MultiReader(&seen, in), byte(delimiter)), f.Only, visit)
}

// csvGrid reads a file but for its first lines, the last row among which began on line.
func csvGrid(from io.Reader, delimiter rune, skipped, line int) grid {
	bounded := &rowBound{Reader: from}
	r := csv.NewReader(bounded)
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = delimiter, -1, delimiter != '\t'
	return func() (gridRow, error) {
		for {
			bounded.taken = 0
			cells, err := r.Read()
			if err == nil {
				line, _ = r.FieldPos(0)
				if line += skipped; anyText(cells) {
					return gridRow{cells: cells, line: line}, nil
				}
				continue
			}
			switch malformed, _ := errors.AsType[*csv.ParseError](err); {
			case errors.Is(err, io.EOF):
				return gridRow{}, err
			case malformed == nil:
				return gridRow{}, fmt.Errorf("after line %d: %w", line, err)
			case malformed.StartLine == malformed.Line:
				return gridRow{line: skipped + malformed.Line, problem: fmt.Errorf("column %d: %w", malformed.Column, malformed.Err)}, nil
			default: // to go on would be to take parts of rows for rows
				return gridRow{}, fmt.Errorf("the row that starts on line %d has a stray or missing quote, so its end cannot be found", skipped+malformed.StartLine)
			}
		}
	}
}

// rowBound fails once a row has taken too much, so that memory stays bounded.
type rowBound struct {
	io.Reader
	taken int
}

func (b *rowBound) Read(p []byte) (int, error) {
	if b.taken > maxRowBytes {
		return 0, errLongRow
	}
	n, err := b.Reader.Read(p)
	b.taken += n
	return n, err
}
