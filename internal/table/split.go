package table

import (
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// splitGrid gives what [csvGrid] would, but its cells share the text's memory. From the
// first row that is not well formed, or has no line end, it leaves the file to csvGrid.
func splitGrid(from io.Reader, delimiter byte) grid {
	var (
		w     = newWindow(from, maxRowBytes)
		last  int      // the line of the last row
		spare []string // room for the cells of the rows to come
		rest  grid
	)
	return func() (gridRow, error) {
		for rest == nil {
			cells, size := splitRow(w.rest, delimiter, spare)
			if size == 0 && w.grow() {
				continue
			}
			if size <= 0 {
				rest = csvGrid(w, rune(delimiter), w.line-1, last)
				break
			}
			last = w.line
			w.take(size)
			if spare = cells[len(cells):]; cap(spare) < len(cells) {
				spare = make([]string, 0, len(cells)+1024)
			}
			if anyText(cells) {
				return gridRow{cells: cells, line: last}, nil
			}
		}
		return rest()
	}
}

// splitRow appends the cells of the row that text begins with. Its size is 0 if the
// row goes on, and -1 if it has a stray quote.
func splitRow(text string, delimiter byte, cells []string) (_ []string, size int) {
	line, size := lineAt(text, 0)
	for hasQuote := strings.IndexByte(line, '"') >= 0; size > 0; line = line[1:] {
		if delimiter != '\t' && line != "" && (line[0] <= ' ' || line[0] >= utf8.RuneSelf) {
			line = strings.TrimLeftFunc(line, unicode.IsSpace)
		}
		var cell string
		if strings.HasPrefix(line, `"`) {
			start := len(withoutLineEnd(text[:size])) - len(line)
			var length int
			if cell, length = unquote(text[start:]); length == 0 {
				return nil, 0
			}
			if length <= len(line) {
				line = line[length:]
			} else if line, size = lineAt(text, start+length); size == 0 {
				return nil, 0
			}
		} else {
			end := strings.IndexByte(line, delimiter)
			if end < 0 {
				end = len(line)
			}
			if cell, line = line[:end], line[end:]; hasQuote && strings.IndexByte(cell, '"') >= 0 {
				return nil, -1
			}
		}
		if cells = append(cells, cell); line == "" {
			return cells, size
		} else if line[0] != delimiter {
			return nil, -1
		}
	}
	return nil, 0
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
