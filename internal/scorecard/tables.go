package scorecard

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Table is some of a summary, set out for people. The first row is the header.
type Table struct {
	Name, Title string
	Rows        [][]string
}

// Tables returns all of the summary, each mean with its interval.
func (s *Summary) Tables() []Table { return layout{s, true}.tables() }

// layout makes tables. Unless they are whole they must fit a terminal, so only
// accuracy has its interval, and a benchmark has only its accuracy.
type layout struct {
	*Summary
	whole bool
}

func (l layout) tables() []Table {
	isSplit := func(g Group) bool { return g.By != "" && g.By != ByAnswer }
	explores := slices.ContainsFunc(l.Metrics, func(m Metric) bool { return m.Name == "step_exploration" })
	return slices.DeleteFunc([]Table{
		{"scores", "Scores", l.scores(func(g Group) bool { return g.By == "" && (l.whole || g.Benchmark == "") })},
		{"benchmarks", "Accuracy by benchmark", l.benchmarks()},
		{"splits", "Scores by kind of question, overlap and field", l.scores(func(g Group) bool {
			return isSplit(g) && (l.whole || g.Benchmark == "")
		})},
		{"exploration", "Exploration in right and wrong answers", l.scores(func(g Group) bool {
			return g.By == ByAnswer && (l.whole || g.Benchmark == "" && explores)
		})},
		{"comparisons", "Paired differences", l.comparisons()},
		{"overlap", "Rows seen in training by pf (what a base model saw before is unknown)", l.overlap()},
	}, func(t Table) bool { return len(t.Rows) < 2 })
}

// shows leaves out an only benchmark, whose figures are those of all.
func (l layout) shows(benchmark string) bool { return benchmark == "" || len(l.Benchmarks) > 1 }

// name returns the cells that name a group. They are empty where there is nothing to tell apart.
func (l layout) name(g Group) []string {
	cells := []string{"", ""}
	if len(l.Benchmarks) > 1 {
		cells[0] = cmp.Or(g.Benchmark, "all")
	}
	if g.By != "" {
		cells[1] = strings.TrimPrefix(g.By, "meta.") + ": " + g.Value
	}
	return cells
}

func (l layout) scores(wanted func(Group) bool) [][]string {
	header := []string{"benchmark", "split", "model", "rows", "accuracy", "unreadable", "cut off", "failed", "unjudged"}
	others := l.Metrics[min(1, len(l.Metrics)):]
	for _, m := range others {
		header = append(header, m.Name)
	}
	rows := [][]string{header}
	for _, r := range l.Results {
		if !wanted(r.Group) || !l.shows(r.Benchmark) {
			continue
		}
		row := append(l.name(r.Group), r.Model, strconv.Itoa(r.Rows), l.Metrics[0].cell(r.Metrics, true), "", "", "", "")
		if !l.whole {
			row[0] = ""
		}
		for i, n := range []int{r.Unreadable, r.CutOff, r.Failed, r.Unjudged} {
			if r.By != ByAnswer && (i == 0 || n > 0) {
				row[5+i] = fmt.Sprintf("%.1f%%", 100*float64(n)/float64(r.Rows))
			}
		}
		for _, m := range others {
			row = append(row, m.cell(r.Metrics, l.whole))
		}
		rows = append(rows, row)
	}
	return withoutEmptyColumns(rows)
}

func (l layout) benchmarks() [][]string {
	if len(l.Benchmarks) < 2 {
		return nil
	}
	rows := [][]string{append([]string{"benchmark"}, l.Models...)}
	for _, benchmark := range l.Benchmarks {
		row := []string{benchmark}
		for _, model := range l.Models {
			r, _ := l.Result(model, Group{Benchmark: benchmark})
			row = append(row, l.Metrics[0].cell(r.Metrics, true))
		}
		rows = append(rows, row)
	}
	return withoutEmptyColumns(rows)
}

func (l layout) comparisons() [][]string {
	rows := [][]string{{"benchmark", "split", "model", "baseline", "metric", "difference", "p", "p (Holm)"}}
	for _, c := range l.Comparisons {
		headline := c.By == "" && (c.Metric == "accuracy" || c.Benchmark == "" && c.Metric != "tagged_steps" && c.Wins+c.Losses > 0)
		if !l.shows(c.Benchmark) || !l.whole && !headline {
			continue
		}
		m := l.Metrics[slices.IndexFunc(l.Metrics, func(m Metric) bool { return m.Name == c.Metric })]
		holm := ""
		if c.Benchmark != "" {
			holm = probability(c.PHolm)
		}
		rows = append(rows, append(l.name(c.Group), c.Model, c.Baseline, c.Metric, m.format(c.Difference, "+", true), probability(c.P), holm))
	}
	return withoutEmptyColumns(rows)
}

func (l layout) overlap() [][]string {
	rows := [][]string{{"benchmark", "model", "rows", "seen", "image seen", "accuracy on the rest"}}
	for _, o := range l.Overlap {
		if !l.shows(o.Benchmark) || !l.whole && o.Benchmark != "" && (o.Items == nil || *o.Items+*o.Images == 0) {
			continue
		}
		row := []string{l.name(Group{Benchmark: o.Benchmark})[0], o.Model, strconv.Itoa(o.Rows), "unknown", "unknown", ""}
		if o.Items != nil {
			row[3], row[4] = strconv.Itoa(*o.Items), strconv.Itoa(*o.Images)
		}
		if o.Unseen != nil {
			row[5] = l.Metrics[0].format(*o.Unseen, "", true)
		}
		rows = append(rows, row)
	}
	return withoutEmptyColumns(rows)
}

func (m Metric) cell(estimates map[string]Estimate, interval bool) string {
	if e, ok := estimates[m.Name]; ok {
		return m.format(e, "", interval)
	}
	return ""
}

func (m Metric) format(e Estimate, sign string, interval bool) string {
	number, scale, unit := "%"+sign+".3f", 1.0, ""
	if m.Percent {
		number, scale, unit = "%"+sign+".1f", 100, "%"
	}
	text := fmt.Sprintf(number, scale*e.Mean) + unit
	if interval && e.Method != "none" {
		text += fmt.Sprintf(" ["+number+", "+number+"]", scale*e.Low, scale*e.High)
	}
	return text
}

func probability(p float64) string {
	if p < 0.001 {
		return "<0.001"
	}
	return fmt.Sprintf("%.3f", p)
}

// withoutEmptyColumns also puts a dash in each empty cell that is left.
func withoutEmptyColumns(rows [][]string) [][]string {
	kept := make([][]string, len(rows))
	for column := range rows[0] {
		if slices.ContainsFunc(rows[1:], func(row []string) bool { return row[column] != "" }) {
			for i, row := range rows {
				kept[i] = append(kept[i], cmp.Or(row[column], "-"))
			}
		}
	}
	return kept
}
