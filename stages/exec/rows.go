package exec

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"pathfinder/internal/dataset"
	"pathfinder/internal/picture"
	"pathfinder/internal/stage"
)

// These columns of a command's output mean something to pf.
const (
	idColumn     = "id"
	imagesColumn = "images"
	filterColumn = "_filter" // the reason for leaving the row out
	rejectColumn = "_reject"
)

// sheet is a shard, and what the command has changed in each of its rows.
type sheet struct {
	rows    dataset.Batch
	known   dataset.Schema // the input's columns and the declared ones
	open    bool
	ids     []string
	answers []dataset.Object // nil for a row that it has not written
	typed   dataset.Schema   // the types that the format gave, if it has any
}

func newSheet(rows dataset.Batch, added dataset.Schema, open bool) *sheet {
	known := dataset.Schema(rows.Schema().Fields()).With(added)
	return &sheet{rows: rows, known: known, open: open, answers: make([]dataset.Object, rows.NumRows())}
}

type place struct {
	*sheet
	row int
}

// pass is one run of the command. Its output is matched to its input by id, so an id
// that comes again, as it does for each model of a for_each, waits for the next pass.
type pass struct {
	places   []place // in order
	byID     map[string]place
	answered int
	advance  func(rows int)
}

func planPasses(sheets []*sheet, advance func(int)) (passes []*pass, _ error) {
	seen := map[string]int{}
	for _, s := range sheets {
		rows, err := dataset.Decode[struct {
			ID string `json:"id"`
		}](s.rows)
		if err != nil {
			return nil, err
		}
		for i, row := range rows {
			if seen[row.ID] == len(passes) {
				passes = append(passes, &pass{byID: map[string]place{}, advance: advance})
			}
			p := passes[seen[row.ID]]
			p.places, p.byID[row.ID] = append(p.places, place{s, i}), place{s, i}
			s.ids = append(s.ids, row.ID)
			seen[row.ID]++
		}
	}
	return passes, nil
}

func member(o dataset.Object, name string) any {
	for _, m := range slices.Backward(o) {
		if m.Name == name {
			return m.Value
		}
	}
	return nil
}

// take files a row of the output.
func (p *pass) take(row dataset.Object, typed dataset.Schema) error {
	id, ok := member(row, idColumn).(string)
	at, sent := p.byID[id]
	switch {
	case !ok:
		return errors.New("it has no id: each row must keep the one that it was given, as text")
	case !sent:
		return fmt.Errorf("no row of the input has the id %.80q", id)
	case at.answers[at.row] != nil:
		return fmt.Errorf("the id %.80q comes twice", id)
	}
	at.answers[at.row], at.typed = at.changes(row), typed
	p.answered++
	p.advance(1)
	return nil
}

// changes leaves out of an answer what only repeats its row. Most commands return whole
// rows, and the answers to a whole pass are held at once.
func (at place) changes(answer dataset.Object) dataset.Object {
	kept := dataset.Object{}
	for _, m := range answer {
		if gives(kept, m.Name) || !at.holds(m) { // of two with one name the last counts
			kept = append(kept, m)
		}
	}
	return kept
}

func (at place) holds(m dataset.Member) bool {
	j := at.known.Index(m.Name) // the input's columns come first
	if j < 0 || j >= int(at.rows.NumCols()) || !at.known[j].Equal(at.rows.Schema().Field(j)) {
		return false
	}
	cell := dataset.Cells(at.rows, j)(at.row)
	if text, ok := cell.(string); ok {
		return m.Value == text
	}
	return bytes.Equal(dataset.AppendJSON(nil, cell), dataset.AppendJSON(nil, m.Value))
}

// result lays each answer over its row.
func (s *sheet) result(store string) (stage.Piped, error) {
	outcomes := make([]error, len(s.answers))
	for i, answer := range s.answers {
		if outcomes[i] = outcomeOf(answer); outcomes[i] != nil {
			s.answers[i] = nil
		}
		s.answers[i] = slices.DeleteFunc(s.answers[i], func(m dataset.Member) bool { return m.Name == filterColumn || m.Name == rejectColumn })
	}
	added, err := s.newColumns()
	if err != nil {
		return stage.Piped{}, err
	}
	all := s.known.With(added)
	changed := slices.DeleteFunc(slices.Clone(all), s.isUntouched)
	builder, before := changed.NewBuilder(), make([]func(int) any, len(changed))
	for j, f := range changed {
		if at := s.rows.Schema().FieldIndices(f.Name); len(at) > 0 {
			before[j] = dataset.Cells(s.rows, at[0])
		}
	}
	for i, answer := range s.answers {
		row := answer
		for j, f := range changed {
			if answer != nil && before[j] != nil && !gives(answer, f.Name) {
				row = append(row, dataset.Member{Name: f.Name, Value: before[j](i)})
			}
		}
		if err := errors.Join(builder.Add(row), checkImages(answer, store)); err != nil {
			return stage.Piped{}, fmt.Errorf("row %s: %w", s.ids[i], err)
		}
	}
	return stage.Piped{Rows: all.Join(s.rows, builder.Batch()), Outcomes: outcomes}, nil
}

// isUntouched reports whether a column of the input passes through as it is.
func (s *sheet) isUntouched(column arrow.Field) bool {
	return slices.ContainsFunc(s.rows.Schema().Fields(), column.Equal) &&
		!slices.ContainsFunc(s.answers, func(answer dataset.Object) bool { return gives(answer, column.Name) })
}

func gives(answer dataset.Object, name string) bool {
	return slices.ContainsFunc(answer, func(m dataset.Member) bool { return m.Name == name })
}

func outcomeOf(answer dataset.Object) error {
	given := func(name string) (string, bool) {
		reason := member(answer, name)
		return fmt.Sprint(reason), reason != nil && reason != "" && reason != false
	}
	if reason, ok := given(rejectColumn); ok {
		return stage.Reject("%s", reason)
	}
	if reason, ok := given(filterColumn); ok {
		return stage.Filter("%s", reason)
	}
	if answer == nil {
		return stage.Filter("the command left it out")
	}
	return nil
}

// newColumns goes by this shard's answers alone, whatever others shared its pass.
func (s *sheet) newColumns() (added dataset.Schema, err error) {
	for i, answer := range s.answers {
		for _, m := range answer {
			if s.known.Index(m.Name) >= 0 {
				continue
			}
			if !s.open || m.Name == "" {
				return nil, fmt.Errorf("row %s has the column %q, which is neither in its input nor in columns", s.ids[i], m.Name)
			}
			var t arrow.DataType
			if at := s.typed.Index(m.Name); at >= 0 {
				t, err = dataset.Nearest(s.typed[at].Type)
			} else {
				t, err = dataset.Infer(arrow.Null, m.Value)
			}
			if err != nil {
				return nil, fmt.Errorf("row %s: %q: %w", s.ids[i], m.Name, err)
			}
			if added, err = added.Widen(dataset.Schema{dataset.Field(m.Name, t)}); err != nil {
				return nil, fmt.Errorf("row %s: %w", s.ids[i], err)
			}
		}
	}
	return added.Nearest()
}

// checkImages keeps a row from naming an image that no later stage could read.
func checkImages(answer dataset.Object, store string) error {
	names, _ := member(answer, imagesColumn).([]any)
	for _, name := range names {
		if _, _, err := picture.In(store).Size(fmt.Sprint(name)); err != nil {
			return err
		}
	}
	return nil
}
