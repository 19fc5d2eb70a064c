package table

import (
	"errors"
	"slices"
	"strings"
)

// shape is how a JSON file holds its rows.
type shape int

const (
	lines        shape = iota // an object a line, where one bad line harms no other
	sequence                  // objects that span lines, one after another
	array                     // [row, …]
	keyedObject               // {"id": row, …}
	groupObject               // {"train": [row, …], …}
	columnObject              // {"question": {"0": …}, …}
)

// shapeOfJSON goes by how a file begins, since JSON Lines is often named .json.
func (f File) shapeOfJSON(mayBeDocument bool) (shape, error) {
	in, err := f.openText()
	if err != nil {
		return 0, err
	}
	defer in.Close()
	w := newWindow(in, maxRowBytes)
	first := w.peek()
	if first == '[' {
		if line, later, _ := strings.Cut(w.rest, "\n"); valueEnd(line) > 0 && isRow(later) {
			return lines, nil // and the first is no row
		}
		return array, nil
	}
	if first != '{' {
		return lines, nil
	}
	end := valueEnd(w.rest)
	for end < 0 && w.grow() {
		end = valueEnd(w.rest)
	}
	head := w.rest
	if end > 0 {
		head = w.take(end)
	}
	firstLine, later, spansLines := strings.Cut(head, "\n")
	alone := end < 0 || w.peek() == 0
	if end < 0 && isRow(later) || spansLines && isRow(later) && strings.TrimSpace(firstLine) != "{" && !opensList(firstLine) {
		return lines, nil // and the first is cut short
	}
	if alone && mayBeDocument {
		if s, ok := f.shapeOfDocument(head); ok {
			return s, nil
		}
	}
	if spansLines {
		return sequence, nil
	}
	return lines, nil
}

// isRow reports whether the first line of a text is a whole object, and no more.
func isRow(text string) bool {
	line, _, _ := strings.Cut(strings.TrimLeft(text, "\r\n"), "\n")
	return strings.HasPrefix(line, "{") && parseRow(line, func(string, any) {}) == nil
}

func opensList(line string) bool { return strings.HasSuffix(strings.TrimSpace(line), "[") }

// shapeOfDocument looks at the members of a file's only object, of which head may
// be just the start. It reports false for an object that is itself a row.
func (f File) shapeOfDocument(head string) (shape, bool) {
	var (
		names                      []string
		objects, lists, listsOfRow int
		ofRows                     bool // its first member is a row
	)
	w := newWindow(strings.NewReader(head), len(head))
	err := w.members(func(key string) error {
		names = append(names, key)
		switch w.peek() {
		case '{':
			objects++
		case '[':
			if lists++; strings.HasPrefix(w.rest[skipSpace(w.rest, 1):], "{") {
				listsOfRow++
			}
		}
		raw, _, err := w.value()
		if len(names) == 1 {
			var inner []string
			ofRows = parseRow(raw, func(name string, _ any) { inner = append(inner, name) }) == nil && f.isHeader(inner)
		}
		return err
	})
	const manyColumns = 1000
	isWhole := !errors.Is(err, errLongRow) && len(head) <= maxRowBytes
	switch named := len(names) < manyColumns && f.isHeader(names); {
	case named && (objects == len(names) || lists == len(names)) && len(names) > 1:
		return columnObject, true
	case named && isWhole:
		return 0, false
	case listsOfRow > 0 && (isWhole || slices.ContainsFunc(names, splitName.MatchString) || lists == listsOfRow):
		return groupObject, true
	case objects == len(names) && (ofRows || isWhole || len(names) >= manyColumns):
		return keyedObject, true
	default:
		return columnObject, objects == len(names) || lists == len(names)
	}
}

func (f File) isHeader(names []string) bool { return f.IsHeader != nil && f.IsHeader(names) }
