package table

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"pathfinder/internal/dataset"
)

// jsonRow is the text of one object.
type jsonRow struct {
	text string
	line int
	key  *dataset.Member // what the document around it says of it, unless the row does
}

// splitName matches the keys under which a document lists a part of a data set.
var splitName = regexp.MustCompile(`(?i)^(train|val|dev|test|eval)`)

func (f File) scanJSON(mayBeDocument bool, visit func(Chunk) bool) error {
	shape, err := f.shapeOfJSON(mayBeDocument)
	if err != nil {
		return err
	}
	in, err := f.openText()
	if err != nil {
		return err
	}
	defer in.Close()
	if shape == columnObject {
		return scanColumns(newWindow(in, maxDocumentBytes), visit)
	}
	w := newWindow(in, maxRowBytes)
	rows := &gatherer[jsonRow]{parse: func(cut []jsonRow) []Record { return parseRows(cut, f.Only) }, visit: visit}
	row := func(key *dataset.Member) error {
		text, line, err := w.value()
		if err == nil && !rows.add(jsonRow{text, line, key}, len(text)) {
			return errEnough
		}
		return err
	}
	switch shape {
	case lines:
		err = eachLine(w, func(r jsonRow) bool { return rows.add(r, len(r.text)) })
	case sequence:
		for err == nil && w.peek() != 0 {
			err = row(nil)
			w.skip(',')
		}
	case array:
		err = w.each('[', ']', func() error { return row(nil) })
	case keyedObject:
		err = w.members(func(key string) error { return row(&dataset.Member{Name: "id", Value: key}) })
	default:
		err = w.members(func(key string) error { return eachOfGroup(w, key, row) })
	}
	if err == nil {
		err = w.end()
	}
	return rows.end(err)
}

func eachLine(w *window, visit func(jsonRow) bool) error {
	for {
		number := w.line
		line, err := w.nextLine()
		if err != nil {
			return err
		}
		line = strings.TrimPrefix(line, byteOrderMark)
		if skipSpace(line, 0) < len(line) && !visit(jsonRow{text: line, line: number}) {
			return errEnough
		}
	}
}

// eachOfGroup reads a member of {"train": [rows], …}, and passes over one that
// lists no rows.
func eachOfGroup(w *window, name string, row func(key *dataset.Member) error) error {
	pass := func() error {
		_, _, err := w.value()
		return err
	}
	if w.peek() != '[' {
		return pass()
	}
	var key *dataset.Member
	if splitName.MatchString(name) {
		key = &dataset.Member{Name: "split", Value: name}
	}
	listsRows := false
	return w.each('[', ']', func() error {
		if listsRows = listsRows || w.peek() == '{'; !listsRows {
			return pass()
		}
		return row(key)
	})
}

func parseRows(rows []jsonRow, only []string) []Record {
	records := make([]Record, len(rows))
	var names, shared []string
	for i, row := range rows {
		r := &records[i]
		r.Line, r.Values, names = row.line, make([]any, 0, len(shared)), names[:0]
		add := func(name string, value any) { names, r.Values = append(names, name), append(r.Values, value) }
		if len(only) != 1 || !parseLeading(row.text, only[0], add) {
			r.Problem = parseRow(row.text, add)
		}
		if r.Problem != nil {
			r.Values = nil
			continue
		}
		if row.key != nil && !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, row.key.Name) }) {
			add(row.key.Name, row.key.Value)
		}
		if !slices.Equal(names, shared) {
			shared = slices.Clone(names)
		}
		r.Names = shared
	}
	return records
}

// parseLeading reads only a row's first member, if that has the name, as an id mostly does.
func parseLeading(text, name string, member func(name string, value any)) bool {
	p := parser{text: text}
	if !p.skip('{') || p.quoted() != name || !p.skip(':') {
		return false
	}
	value := p.value(1)
	if p.err == nil {
		member(name, value)
	}
	return p.err == nil
}

func parseRow(text string, member func(name string, value any)) error {
	if !utf8.ValidString(text) {
		return ErrEncoding
	}
	p := parser{text: text}
	if p.peek() == '{' {
		p.members(0, member)
		return p.finish()
	}
	if _, err := Parse(text); err != nil {
		return err
	}
	return errors.New("it is not a JSON object")
}

// scanColumns reads {"question": {"0": …}, …} or {"question": […], …}, as pandas
// and datasets write them.
func scanColumns(w *window, visit func(Chunk) bool) error {
	text, _, err := w.value()
	if errors.Is(err, errLongRow) {
		return errors.New("it is column-oriented JSON of more than 256 MB, which cannot stream: save it as JSON Lines")
	} else if err != nil {
		return err
	}
	var (
		names []string
		cells []dataset.Object
	)
	err = parseRow(text, func(name string, column any) { names, cells = append(names, name), append(cells, keyed(column)) })
	if err = errors.Join(err, w.end()); err != nil {
		return err
	}
	var table []dataset.Object
	index := map[string]int{}
	for j, column := range cells {
		for _, cell := range column {
			i, seen := index[cell.Name]
			if !seen {
				i, index[cell.Name], table = len(table), len(table), append(table, nil)
			}
			table[i] = append(table[i], dataset.Member{Name: names[j], Value: cell.Value})
		}
	}
	rows := &gatherer[Record]{parse: func(records []Record) []Record { return records }, visit: visit}
	for i, row := range table {
		if !rows.add(recordOf(i+1, row), len(text)/len(table)) {
			break
		}
	}
	return rows.end(nil)
}

// keyed returns an object as it is, and a list with its positions for keys.
func keyed(column any) dataset.Object {
	cells, _ := column.(dataset.Object)
	if list, ok := column.([]any); ok {
		for i, name := range positions(len(list)) {
			cells = append(cells, dataset.Member{Name: name, Value: list[i]})
		}
	}
	return cells
}
