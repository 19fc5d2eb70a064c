package eval

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pathfinder/internal/dataset"
	"pathfinder/internal/overlap"
	"pathfinder/internal/scorecard"
	"pathfinder/internal/stats"
	"pathfinder/internal/textscore"
	"pathfinder/reasoning"
)

type testRow struct {
	reasoning.Item
	Source   string          `json:"source"`
	Meta     json.RawMessage `json:"meta"`
	Model    string          `json:"model"`
	Response string          `json:"response"`
	Finish   string          `json:"finish"`
	Extra    *float64        `json:"extra"`
	overlap.Seen
}

// answers has a row for each letter: A is right, B wrong and any other unreadable.
func answers(model, benchmark, letters string) (rows []testRow) {
	for i, letter := range letters {
		row := testRow{Source: benchmark, Model: model, Response: string(letter), Meta: fmt.Appendf(nil, `{"half": %d}`, 2*i/len(letters))}
		row.Item = reasoning.Item{
			ID: fmt.Sprint(benchmark, i), Kind: reasoning.Choice, Question: "Which?", Answer: "A",
			Options: []reasoning.Option{{Label: "A", Text: "this"}, {Label: "B", Text: "that"}},
		}
		rows = append(rows, row)
	}
	return rows
}

// trySummary scores rows in shards of seven, and sums them up.
func trySummary(t *testing.T, s *Stage, rows []testRow) (scorecard.Summary, error) {
	found, err := s.Summarize(t.Context(), func(yield func(dataset.Batch, error) bool) {
		for shard := range slices.Chunk(rows, 7) {
			scored := make([]Scored, len(shard))
			for i, row := range shard {
				scored[i] = s.byRule(Answered{Item: row.Item, Response: row.Response})
			}
			if !yield(dataset.SchemaOf[testRow]().With(Kind.Adds).Join(dataset.Encode(shard), dataset.Encode(scored)), nil) {
				return
			}
		}
	})
	if err != nil {
		return scorecard.Summary{}, err
	}
	_, err = json.Marshal(found.JSON)
	return found.JSON.(scorecard.Summary), err
}

func summarize(t *testing.T, s *Stage, rows ...[]testRow) scorecard.Summary {
	t.Helper()
	summary, err := trySummary(t, s, slices.Concat(rows...))
	if err != nil {
		t.Fatal(err)
	}
	return summary
}

func comparison(s scorecard.Summary, g scorecard.Group, metric string) (found scorecard.Comparison) {
	for _, c := range s.Comparisons {
		if c.Group == g && c.Metric == metric {
			return c
		}
	}
	return found
}

func times(letter string, n int) string { return strings.Repeat(letter, n) }

func near(got, want float64) bool { return math.Abs(got-want) < 5e-5 }

var all scorecard.Group

func twoModels() []testRow {
	return slices.Concat(
		answers("old", "x", times("A", 75)+times("B", 15)+times("A", 5)+times("?", 55)), answers("old", "y", "BBBBBBBBA"),
		answers("new", "x", times("A", 90)+times("B", 60)), answers("new", "y", "AAAAAAAAA"))
}

func TestTheNormalLimitIsNamed(t *testing.T) {
	for rows, want := range map[int]bool{10: false, stats.MaxResampled + 2: true} {
		s := summarize(t, New(), answers("m", "x", times("AB", rows/2)))
		if named := strings.Contains(string(s.Files()[scorecard.Folder+"tables.md"]), "normal limit"); named != want {
			t.Errorf("%d rows have the notes %q", rows, s.Notes)
		}
	}
}

func TestIntervalsAndTests(t *testing.T) {
	s, x := summarize(t, New(), twoModels()), scorecard.Group{Benchmark: "x"}
	if r, _ := s.Result("new", x); !near(r.Metrics["accuracy"].Low, 0.5200) || !near(r.Metrics["accuracy"].High, 0.6750) {
		t.Errorf("90 of 150 gives %+v", r)
	}
	if r, _ := s.Result("old", all); r.Rows != 159 || r.Unreadable != 55 || !near(r.Metrics["accuracy"].Mean, 81.0/159) {
		t.Errorf("unreadable rows must count as wrong: %+v", r)
	}
	if c := comparison(s, x, "accuracy"); c.Model != "new" || c.Test != "mcnemar" || c.Wins != 15 || c.Losses != 5 || !near(c.P, 0.0414) || c.PHolm != c.P {
		t.Errorf("15 against 5 gives %+v", c)
	}
	if c := comparison(s, scorecard.Group{Benchmark: "y"}, "accuracy"); !near(c.P, 2.0/256) || !near(c.PHolm, 4.0/256) {
		t.Errorf("the smaller p of two must double: %+v", c)
	}
	if c := comparison(s, all, "reward"); c.Test != stats.Bootstrap || !near(c.Difference.Mean, 18.0/159) || c.Difference.Low <= 0 {
		t.Errorf("the reward's gain is %+v", c)
	}
}

func TestTheOrderOfRowsChangesNoFigure(t *testing.T) {
	rows := twoModels()
	want := summarize(t, New(), rows)
	slices.Reverse(rows[:150])
	if got := summarize(t, New(), rows); !reflect.DeepEqual(got, want) {
		t.Error("the summaries differ")
	}
}

func TestQuestionsOnOneImageAreResampledTogether(t *testing.T) {
	width := func(rows []testRow) float64 {
		d := comparison(summarize(t, New(), rows), all, "accuracy").Difference
		return d.High - d.Low
	}
	rows := slices.Concat(answers("a", "x", times("B", 100)), answers("b", "x", times("A", 50)+times("B", 50)))
	apart := width(rows)
	for i := range rows {
		rows[i].Images = []string{fmt.Sprint(i % 100 / 10)}
	}
	if together := width(rows); together < 2.5*apart {
		t.Errorf("ten images give a width of %v, and a hundred questions %v", together, apart)
	}
}

func TestOnlyTheSameQuestionsAreCompared(t *testing.T) {
	s := summarize(t, New(), answers("a", "x", "AAB"), answers("b", "x", "AA"))
	if len(s.Comparisons) > 0 || !strings.Contains(strings.Join(s.Notes, ""), "not compared on x") {
		t.Errorf("%+v %q", s.Comparisons, s.Notes)
	}
	other := answers("b", "x", "ABB")
	for i := range other {
		other[i].Source = "its own file"
	}
	if s := summarize(t, New(), answers("a", "x", "AAB"), other); comparison(s, all, "accuracy").Wins != 1 || len(s.Benchmarks) != 1 {
		t.Errorf("two files of responses to one benchmark give %+v", s)
	}
}

func TestSplitsAndFurtherColumns(t *testing.T) {
	rows := slices.Concat(answers("a", "x", "AAAB"), answers("b", "x", "BBAA"))
	for i := range rows {
		if i != 5 {
			rows[i].Extra = new(float64(i * i))
		}
		if i%4 == 0 {
			rows[i].Kind, rows[i].Options, rows[i].Answer, rows[i].Response = reasoning.Open, nil, "left lung", "Answer: the lungs"
		}
	}
	settings := New()
	settings.By, settings.Average, settings.Baseline = []string{"half"}, []string{"extra", "half"}, "a"
	s := summarize(t, settings, rows)
	if r, _ := s.Result("b", scorecard.Group{By: "meta.half", Value: "1"}); r.Rows != 2 || r.Metrics["accuracy"].Mean != 1 || r.Metrics["half"].Mean != 1 {
		t.Errorf("by half: %+v", r)
	}
	if r, _ := s.Result("a", scorecard.Group{By: scorecard.ByKind, Value: "open"}); r.Metrics["accuracy"].Mean != 0 || !near(r.Metrics["token_f1"].Mean, 2.0/3) {
		t.Errorf("open: %+v", r)
	}
	if c := comparison(s, all, "extra"); c.Model != "b" || c.Difference.Rows != 3 || !near(c.Difference.Mean, (16+32+40)/3.0) {
		t.Errorf("a row that one model lacks must leave both: %+v", c)
	}
	for want, change := range map[string]func(*Stage){
		`no model "c"`:           func(s *Stage) { s.Baseline = "c" },
		`field "halve"`:          func(s *Stage) { s.By = []string{"halve"} },
		`number for "extras"`:    func(s *Stage) { s.Average = []string{"extras"} },
		"is not a finite number": func(s *Stage) { s.Average = []string{"question"} },
	} {
		settings := New()
		change(settings)
		if _, err := trySummary(t, settings, rows); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestOverlapIsScoredApart(t *testing.T) {
	tuned := answers("tuned", "x", "AAAB")
	for i := range tuned {
		tuned[i].Seen = overlap.Seen{Overlap: new(i < 2), ImageOverlap: new(i < 3)}
	}
	s := summarize(t, New(), answers("base", "x", "BBAB"), tuned)
	if base, tuned := s.Overlap[0], s.Overlap[1]; base.Items != nil || base.Unseen != nil || *tuned.Items != 2 || *tuned.Images != 3 || tuned.Unseen.Mean != 0.5 {
		t.Errorf("%+v", s.Overlap)
	}
	if c := comparison(s, scorecard.Group{By: scorecard.ByOverlap, Value: "unseen"}, "accuracy"); c.Difference.Rows != 2 || c.Difference.Mean != 0 {
		t.Errorf("the whole gain is on rows that were seen: %+v", c)
	}
}

func TestCIDErSpansShardsAndCountsEmptyReports(t *testing.T) {
	rows := answers("a", "x", times("?", 20))
	var candidates, references []string
	for i := range rows {
		references, candidates = append(references, fmt.Sprintf("lung %d is clear , heart %d", i, i%3)), append(candidates, fmt.Sprintf("lung %d is clear", i/2*2))
		if i == 0 {
			candidates[i] = ""
		}
		rows[i].Kind, rows[i].Options, rows[i].Answer, rows[i].Response = reasoning.Report, nil, references[i], candidates[i]
	}
	var want float64
	for _, score := range textscore.CiderD(candidates, references) {
		want += score / 20
	}
	s := summarize(t, New(), rows)
	if r, _ := s.Result("a", all); want == 0 || !near(r.Metrics["cider_d"].Mean, want) || r.Metrics["rouge_l"].Rows != 20 {
		t.Errorf("got %+v, want a CIDEr-D of %v", r, want)
	}
}

func TestNoRowsGiveAnEmptySummary(t *testing.T) {
	if s := summarize(t, New()); len(s.Terminal()) > 0 || s.Results == nil {
		t.Errorf("%+v", s)
	}
}
