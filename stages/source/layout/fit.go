package layout

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"pathfinder/internal/dataset"
	"pathfinder/internal/table"
)

// headRows is how many rows, which in JSON have keys of their own, decide the layout.
const (
	headRows  = 100
	headBytes = 32 << 20 // or fewer, if they embed large images
)

var optionLike = regexp.MustCompile(`^(choices?|options?|opts?|distractors?)[a-z0-9]?$`)

// Scan visits a file's records from its start, for as long as visit returns true.
type Scan func(visit func(table.Record) bool) error

// Reader is a layout fitted to one file.
type Reader struct {
	Layout
	Kept  []string // the columns of later stages that the file has
	Names []string // of the columns in its first rows

	stem       string // of the file's name
	hasOptions bool   // there is a column of them
	settled    string // the evidence for AnswerBase, if it came from the file
}

// Fit picks a file's layout by its first rows, and settles what that leaves open.
func (c Choice) Fit(stem string, scan Scan) (*Reader, error) {
	head, names, err := readHead(scan)
	if err != nil || len(head) == 0 { // no row needs a layout
		return &Reader{Layout: c[0]}, err
	}
	missing := func(l Layout) int {
		return slices.IndexFunc(l.required(), func(column string) bool { return !holds(head, column) })
	}
	at := slices.IndexFunc(c, func(l Layout) bool { return missing(l) < 0 })
	if at < 0 {
		l := c[0]
		if len(c) > 1 {
			l = own
		}
		problem := fmt.Sprintf("it has no column %q", l.required()[missing(l)])
		if l.required()[missing(l)] == l.Answer {
			problem += ", and without answers nothing can be learnt or scored"
		}
		return nil, &UnfitError{problem, names}
	}
	r := &Reader{Layout: c[at], Names: names, stem: stem, hasOptions: len(newHeader(names).optionNames(c[at].Options)) > 0}
	if r.Options == nil && r.ours && !r.hasOptions {
		// Or every row would pass for an open question.
		if i := slices.IndexFunc(names, func(name string) bool { return optionLike.MatchString(fold(name)) }); i >= 0 {
			return nil, &UnfitError{fmt.Sprintf("%q looks like a column of options, in no known layout", names[i]), names}
		}
	}
	r.Kept = r.kept(head)
	return r, r.settlePositions(head, scan)
}

// known is a record whose header has been made.
type known struct {
	table.Record
	header
}

func readHead(scan Scan) (head []known, names []string, err error) {
	seen, bytes := map[string]bool{}, 0
	err = scan(func(rec table.Record) bool {
		switch {
		case rec.Problem != nil:
		case len(head) > 0 && slices.Equal(rec.Names, head[len(head)-1].Names):
			head = append(head, known{rec, head[len(head)-1].header})
		default:
			head = append(head, known{rec, newHeader(rec.Names)})
			for _, name := range rec.Names {
				if !seen[name] {
					seen[name], names = true, append(names, name)
				}
			}
		}
		bytes += sizeOf(rec.Values)
		return len(head) < headRows && bytes < headBytes
	})
	return head, names, err
}

func sizeOf(v any) (bytes int) {
	switch v := v.(type) {
	case string:
		return len(v)
	case []byte:
		return len(v)
	case []any:
		for _, item := range v {
			bytes += sizeOf(item)
		}
	case dataset.Object:
		for _, m := range v {
			bytes += sizeOf(m.Value)
		}
	}
	return bytes + 16
}

// holds reports whether any of the rows has a column, or a value within one.
func holds(rows []known, name string) bool {
	for i, row := range rows {
		places := row.locate(name)
		if slices.ContainsFunc(places, func(p place) bool { return p.within == nil || p.in(row.Values) != nil }) {
			return true
		}
		if len(places) == 0 && i == 0 && !slices.ContainsFunc(rows, func(other known) bool { return !slices.Equal(other.Names, row.Names) }) {
			break
		}
	}
	return false
}

// kept lists the columns of later stages that a file has. Only lists of objects
// are taken for a graph: a hospital's "nodes" are lymph nodes.
func (r *Reader) kept(head []known) (columns []string) {
	keep := func(names ...string) {
		columns = append(columns, slices.DeleteFunc(names, func(name string) bool { return !holds(head, name) })...)
	}
	isGraph := func(row known) bool {
		return slices.ContainsFunc(row.locate("nodes"), func(p place) bool { return member(member(structured(p.in(row.Values)), "0"), "text") != nil })
	}
	if r.ours && slices.ContainsFunc(head, isGraph) {
		keep("nodes", "candidates", "edges", "paths")
	}
	if r.ours {
		keep("trace")
	}
	if holds(head, r.Response) {
		columns = append(columns, "model", "response")
		keep("finish")
	}
	return columns
}

// IDColumns lists the file's columns that may hold a row's id.
func (r *Reader) IDColumns() (columns []string) {
	for _, p := range newHeader(r.Names).locate(r.ID) {
		columns = append(columns, r.Names[p.column])
	}
	return columns
}

// Has reports whether any row of the file has a column, or such a key in its meta.
func (r *Reader) Has(scan Scan, column string) (found bool, err error) {
	m := r.Mapper()
	err = scan(func(rec table.Record) bool {
		if rec.Problem == nil {
			_, found = m.Value(rec, column)
		}
		return !found
	})
	return found, err
}

// ErrUnsettled marks a row that shows its whole file to have been misread.
var ErrUnsettled = errors.New("cannot tell")
