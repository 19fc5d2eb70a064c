package layout_test

import (
	"encoding/json"
	"io"
	"slices"
	"strings"
	"testing"

	"pathfinder/internal/fuzztest"
	"pathfinder/internal/table"
	"pathfinder/reasoning"
	"pathfinder/stages/source/layout"
)

// Whatever a file holds, each row that is not rejected is one that later stages can take.
func FuzzRows(f *testing.F) {
	for _, text := range []string{
		"A title\nFigure_path;Question;Answer;Choice A;Choice B;Answer_label\nf.jpg; Which? ;y; A:x ; B: y ;B",
		"Which?,w,x,y,z,D\n",
		"question,answer\n\"Which?\nA. x\nB. y\",B\nIs it?,no\n",
	} {
		f.Add(text, true)
	}
	for _, text := range []string{
		`{"id": 1, "question": "Which?", "options": "['x', \"y\"]", "image_1": "1.png", "answer": "B", "question_type": "multiple-choice"}`,
		`[{"question": "Which?\nAnswer Choices: (A) x (B) y", "options": {"A": "x", "B": "y"}, "label": "B", "images": ["f.png"], "body_system": "Skin"}]`,
		`{"train": [{"question": "Which?", "opa": "w", "opb": "x", "opc": "y", "opd": "z", "cop": 4, "exp": "why", "subject_name": "s"}]}`,
		`{"question": {"0": "Which?"}, "choices": {"0": ["1", "0"]}, "answer": {"0": 0}}`,
		`{"7": {"question": "Is it?", "context": {"contexts": ["One."]}, "long_answer": "why", "final_decision": "maybe"}}`,
		`{"data": {"Question": "Is it?", "Context": ["One."], "Options": {"A": "yes", "B": "no"}, "Correct Option": "B"}}`,
		`{"id_in_dataset": 3, "question": "Which?", "answer": "y. Explanation: not x.", "reasoning": "why", "options": "Answer Choices:\nA. x\nB. y\n"}`,
		`{"question": "Which?", "options": [{"label": "A", "text": "x"}, {"label": "B", "text": "y"}], "answer": "(b)", "meta": {"a": [1]}, "nodes": [{"id": 0}], "trace": "t"}`,
	} {
		f.Add(text, false)
	}
	f.Fuzz(func(t *testing.T, text string, csv bool) {
		layouts := layout.Choose(layout.Auto, nil)
		file := table.File{Name: "rows.json", IsHeader: layouts.IsHeader, IsFirstRow: layouts.IsFirstRow}
		if file.Open = func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(text)), nil }; csv {
			file.Name = "rows.csv"
		}
		scan := func(visit func(table.Record) bool) error { return file.Records(t.Context(), visit) }
		fuzztest.Within(t, 32<<20+10_000*len(text), func() {
			reader, err := layouts.Fit("rows", scan)
			if err != nil {
				return
			}
			mapper := reader.Mapper()
			_ = scan(func(record table.Record) bool {
				if row, err := mapper.Row(record); err == nil && !sound(row.Item) {
					t.Fatalf("line %d gives %+v, with the meta %s", record.Line, row.Item, row.Meta)
				}
				return true
			})
		})
	})
}

func sound(item layout.Item) bool {
	var labels []string
	for _, option := range item.Options {
		labels = append(labels, option.Label)
	}
	slices.Sort(labels)
	if item.Kind == reasoning.Choice {
		return len(labels) >= 2 && slices.Contains(labels, item.Answer) && len(slices.Compact(labels)) == len(labels) && json.Valid(item.Meta)
	}
	return len(labels) == 0 && item.Answer != "" && json.Valid(item.Meta)
}
