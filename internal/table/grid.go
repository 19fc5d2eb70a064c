package table

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxTitleRows is how far down a file its header is looked for.
const maxTitleRows = 20

// gridRow is a row of a CSV file or a sheet.
type gridRow struct {
	cells   []string
	line    int
	problem error
}

// grid gives the rows that are not blank, and then io.EOF.
type grid func() (gridRow, error)

// heading says where a grid's data begins.
type heading struct {
	names []string
	above int  // the rows before the data
	known bool // otherwise the first row that is no title is taken for the header
	width int  // of the file's first row

	numbered bool // there is no header
}

// findHeading reads the top of a grid. A fault there comes again when the data is read.
func (f File) findHeading(next grid) heading {
	var first heading
	widest := 0 // of the rows above
	for i := range maxTitleRows {
		row, err := next()
		filled := row.cells
		for len(filled) > 0 && !anyText(filled[len(filled)-1:]) {
			filled = filled[:len(filled)-1]
		}
		switch {
		case err != nil:
			return first
		case len(row.cells) > 1 && f.isHeader(row.cells):
			return heading{names: row.cells, above: i + 1, known: true}
		case !first.known && 2*widest <= len(filled) && f.IsFirstRow != nil && f.IsFirstRow(filled):
			first = heading{names: positions(len(row.cells)), above: i, known: true, numbered: true}
		case i == 0:
			first = heading{names: row.cells, above: 1, width: len(row.cells)}
		case !first.known && widest == 1 && len(filled) > 1 && !f.isHeader(first.names):
			first.names, first.above = row.cells, i+1
		}
		widest = max(widest, len(filled))
	}
	return first
}

// better reports whether a heading is more likely a file's own than another.
func (h heading) better(other heading) bool {
	switch {
	case h.known != other.known:
		return h.known
	case h.known:
		return len(h.names) > len(other.names)
	}
	return h.width > other.width
}

// positions names n things from 1.
func positions(n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = strconv.Itoa(i + 1)
	}
	return names
}

func (h heading) scan(next grid, only []string, visit func(Chunk) bool) error {
	if slices.ContainsFunc(h.names, func(name string) bool { return !utf8.ValidString(name) }) {
		return ErrEncoding
	}
	if len(h.names) > maxColumns {
		return fmt.Errorf("it has %d columns, and the limit is %d", len(h.names), maxColumns)
	}
	rows := &gatherer[gridRow]{parse: func(cut []gridRow) []Record { return h.records(cut, only) }, visit: visit}
	for i := 0; ; i++ {
		row, err := next()
		if err != nil {
			return rows.end(err)
		}
		size := 0
		for _, cell := range row.cells {
			size += len(cell)
		}
		if len(row.cells) > 0 {
			row.cells[0] = strings.TrimPrefix(row.cells[0], byteOrderMark)
		}
		// A header comes again where files have been joined.
		if i >= h.above && (h.numbered || !slices.Equal(row.cells, h.names)) && !rows.add(row, size+16*len(h.names)) {
			return nil
		}
	}
}

// records takes cells that are missing at the end of a row to be empty, and so
// those that are not wanted.
func (h heading) records(rows []gridRow, only []string) []Record {
	records, width := make([]Record, len(rows)), len(h.names)
	values := make([]any, len(rows)*width)
	skipped := make([]bool, width)
	for j, name := range h.names {
		skipped[j] = only != nil && !slices.Contains(only, name)
	}
	for i, row := range rows {
		r := Record{Line: row.line, Names: h.names, Values: values[i*width : (i+1)*width], Problem: row.problem}
		if len(row.cells) > width && anyText(row.cells[width:]) {
			r.Problem = fmt.Errorf("it has %d cells and the header %d: a cell that holds the delimiter needs quotes", len(row.cells), width)
		}
		for j, cell := range row.cells[:min(width, len(row.cells))] {
			if skipped[j] {
				continue
			}
			if !utf8.ValidString(cell) {
				r.Problem = ErrEncoding
			}
			if cell = strings.TrimSpace(cell); cell != "" {
				r.Values[j] = cell
			}
		}
		records[i] = r
	}
	return records
}

func anyText(cells []string) bool {
	return slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}
