package eval

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unique"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/tidwall/gjson"

	"pathfinder/internal/dataset"
	"pathfinder/internal/overlap"
	"pathfinder/reasoning"
)

// entry is all that a summary keeps of a row. It shares no memory with the row's batch.
type entry struct {
	model, benchmark string
	item             dataset.Digest // the same for every model that answers it
	kind             reasoning.Kind
	images           []string
	fields           []string  // for each of By; empty if the row has none
	values           []float64 // for each metric; NaN if the row has none
	seen             overlap.Seen

	unreadable, cutOff, failed, unjudged, silent bool
	report, reference                            string

	// These are set once all entries are there.
	place, cluster int  // of its item, the same for every model
	anyoneSaw      bool // some model was trained on its item
}

// scoredRow is what a summary reads of a row, but for its metrics.
type scoredRow struct {
	ID         string           `json:"id"`
	Kind       reasoning.Kind   `json:"kind"`
	Question   string           `json:"question"`
	Answer     string           `json:"answer"`
	Images     *[]string        `json:"images"`
	Source     *string          `json:"source"`
	Meta       *json.RawMessage `json:"meta"`
	Model      *string          `json:"model"`
	Response   string           `json:"response"`
	Finish     *string          `json:"finish"`
	Prediction string           `json:"prediction"`
	Readable   bool             `json:"readable"`
	JudgeError *string          `json:"judge_error"`
	overlap.Seen
}

func intern(text string) string { return unique.Make(text).Value() }

func (s *Stage) entriesOf(batch dataset.Batch, metrics []metric) ([]*entry, error) {
	rows, err := dataset.Decode[scoredRow](batch)
	if err != nil {
		return nil, err
	}
	columns := make([]arrow.Array, len(metrics))
	for i, m := range metrics {
		if at := batch.Schema().FieldIndices(m.Name); len(at) > 0 && i != ciderAt {
			columns[i] = batch.Column(at[0])
		}
	}
	entries := make([]*entry, len(rows))
	for i, row := range rows {
		e := newEntry(row)
		for _, name := range s.By {
			e.fields = append(e.fields, intern(row.field(name).String()))
		}
		e.values = slices.Repeat([]float64{math.NaN()}, len(metrics))
		for j, column := range columns {
			switch {
			case column != nil && column.IsValid(i):
				e.values[j], err = numberAt(column, i)
			case j >= len(builtIn):
				e.values[j], err = parseNumber(row.field(metrics[j].Name).String())
			}
			if err != nil || math.IsInf(e.values[j], 0) {
				return nil, fmt.Errorf("average: the %s of row %q is not a finite number", metrics[j].Name, row.ID)
			}
		}
		entries[i] = e
	}
	return entries, nil
}

func newEntry(row scoredRow) *entry {
	e := &entry{
		model:      intern(cmp.Or(dataset.OrZero(row.Model), "model")),
		benchmark:  intern(cmp.Or(dataset.OrZero(row.Source), "test")),
		item:       dataset.Hash([]string{row.ID, row.Question, row.Answer}),
		kind:       reasoning.Kind(intern(string(row.Kind))),
		seen:       row.Seen,
		unreadable: !row.Readable, unjudged: row.JudgeError != nil, silent: row.Response == "",
		cutOff: dataset.OrZero(row.Finish) == "length", failed: dataset.OrZero(row.Finish) == "failed",
	}
	for _, name := range dataset.OrZero(row.Images) {
		e.images = append(e.images, intern(name))
	}
	if row.Kind == reasoning.Report {
		e.report, e.reference = strings.Clone(row.Prediction), intern(row.Answer)
	}
	return e
}

// field finds a name in meta, or else a path such as "info.modality".
func (row scoredRow) field(name string) gjson.Result {
	name = strings.TrimPrefix(name, "meta.")
	value := gjson.GetBytes(dataset.OrZero(row.Meta), gjson.Escape(name))
	if !value.Exists() {
		value = gjson.GetBytes(dataset.OrZero(row.Meta), strings.ReplaceAll(gjson.Escape(name), `\.`, "."))
	}
	return value
}

func numberAt(column arrow.Array, i int) (float64, error) {
	switch c := column.(type) {
	case *array.Float64:
		return c.Value(i), nil
	case *array.Int64:
		return float64(c.Value(i)), nil
	}
	return parseNumber(column.ValueStr(i))
}

// parseNumber takes text too, since that is all that a CSV file has.
func parseNumber(text string) (float64, error) {
	switch text = strings.ToLower(strings.TrimSpace(text)); text {
	case "":
		return math.NaN(), nil
	case "true":
		return 1, nil
	case "false":
		return 0, nil
	}
	return strconv.ParseFloat(text, 64)
}
