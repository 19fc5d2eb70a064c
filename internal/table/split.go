package table

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

var errStrayQuote = errors.New("a cell that opens with a quote must end with one, and double any inside it")

// csvGrid is not encoding/csv, which copies each row, and takes the inch mark of
// 5" needle only if it may also run a broken cell on into the next rows.
func csvGrid(from io.Reader, delimiter byte) grid {
	w := newWindow(io.MultiReader(from, strings.NewReader("\n")), maxRowBytes)
	var spare []string // room for the cells of the rows to come
	return func() (gridRow, error) {
		for {
			row := gridRow{line: w.line}
			cells, size, whole := splitRow(w.rest, delimiter, spare)
			if size == 0 {
				switch {
				case w.grow():
					continue
				case !errors.Is(w.err, io.EOF):
					return gridRow{}, w.failure()
				case w.rest == "":
					return gridRow{}, io.EOF
				}
				size = len(w.rest)
			}
			if text := w.take(size); !whole {
				if strings.Contains(strings.TrimSpace(text), "\n") { // to go on would be to take parts of rows for rows
					return gridRow{}, fmt.Errorf("the row that starts on line %d has a stray or missing quote, so its end cannot be found", row.line)
				}
				row.problem = errStrayQuote
				return row, nil
			}
			if spare = cells[len(cells):]; cap(spare) < len(cells) {
				spare = make([]string, 0, len(cells)+1024)
			}
			if row.cells = cells; anyText(cells) {
				return row, nil
			}
		}
	}
}

// splitRow appends the cells of the row that text begins with. Its size is 0 if the
// row goes on. With a stray quote it is not whole, and ends with the line of that quote.
func splitRow(text string, delimiter byte, cells []string) (_ []string, size int, whole bool) {
	line, size := lineAt(text, 0)
	for ; size > 0; line = line[1:] {
		if delimiter != '\t' && line != "" && (line[0] <= ' ' || line[0] >= utf8.RuneSelf) {
			line = strings.TrimLeftFunc(line, unicode.IsSpace)
		}
		var cell string
		if strings.HasPrefix(line, `"`) {
			start := len(withoutLineEnd(text[:size])) - len(line)
			var length int
			if cell, length = unquote(text[start:]); length == 0 {
				return nil, 0, false
			}
			if length <= len(line) {
				line = line[length:]
			} else if line, size = lineAt(text, start+length); size == 0 {
				return nil, 0, false
			}
		} else {
			end := strings.IndexByte(line, delimiter)
			if end < 0 {
				end = len(line)
			}
			cell, line = line[:end], line[end:]
		}
		if cells = append(cells, cell); line == "" {
			return cells, size, true
		} else if line[0] != delimiter {
			return nil, size, false
		}
	}
	return nil, 0, false
}

// lineAt returns the rest of a line, and where the next begins, which is 0 if none does.
func lineAt(text string, start int) (line string, next int) {
	length := strings.IndexByte(text[start:], '\n') + 1
	if length == 0 {
		return "", 0
	}
	return withoutLineEnd(text[start : start+length]), start + length
}

func withoutLineEnd(line string) string { return strings.TrimSuffix(line[:len(line)-1], "\r") }

// unquote reads the quoted cell that text begins with. Its size is 0 if it goes on.
func unquote(text string) (cell string, size int) {
	for size = 1; ; size++ {
		next := strings.IndexByte(text[size:], '"')
		if size += next + 1; next < 0 || size == len(text) {
			return "", 0
		}
		if text[size] != '"' {
			break
		}
	}
	if cell = text[1 : size-1]; strings.IndexByte(cell, '"') >= 0 {
		cell = strings.ReplaceAll(cell, `""`, `"`)
	}
	if strings.IndexByte(cell, '\r') >= 0 {
		cell = strings.ReplaceAll(cell, "\r\n", "\n")
	}
	return cell, size
}
