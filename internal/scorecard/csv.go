package scorecard

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"unicode/utf8"

	"pathfinder/internal/escape"
)

// records lists the figures unrounded, one to a row, for each CSV file.
func (s *Summary) records() map[string][][]any {
	shows := layout{Summary: s}.shows
	label := func(benchmark string) string {
		if len(s.Benchmarks) == 1 {
			return s.Benchmarks[0]
		}
		return benchmark
	}
	scores := [][]any{{"model", "benchmark", "by", "value", "metric", "rows", "mean", "low", "high", "method", "unreadable", "cut_off", "failed", "unjudged"}}
	for _, r := range s.Results {
		for _, m := range s.Metrics {
			if e, ok := r.Metrics[m.Name]; ok && shows(r.Benchmark) {
				scores = append(scores, []any{r.Model, label(r.Benchmark), r.By, r.Value, m.Name, e.Rows, e.Mean, e.Low, e.High, e.Method, r.Unreadable, r.CutOff, r.Failed, r.Unjudged})
			}
		}
	}
	comparisons := [][]any{{"model", "baseline", "benchmark", "by", "value", "metric", "rows", "difference", "low", "high", "method", "test", "p", "p_holm", "wins", "losses"}}
	for _, c := range s.Comparisons {
		if d := c.Difference; shows(c.Benchmark) {
			comparisons = append(comparisons, []any{c.Model, c.Baseline, label(c.Benchmark), c.By, c.Value, c.Metric, d.Rows, d.Mean, d.Low, d.High, d.Method, c.Test, c.P, c.PHolm, c.Wins, c.Losses})
		}
	}
	overlap := [][]any{{"model", "benchmark", "rows", "items", "images", "accuracy_unseen", "low", "high"}}
	for _, o := range s.Overlap {
		record := []any{o.Model, label(o.Benchmark), o.Rows, "unknown", "unknown", "", "", ""}
		if o.Items != nil {
			record[3], record[4] = *o.Items, *o.Images
		}
		if e := o.Unseen; e != nil {
			record[5], record[6], record[7] = e.Mean, e.Low, e.High
		}
		if shows(o.Benchmark) {
			overlap = append(overlap, record)
		}
	}
	return map[string][][]any{"scores": scores, "comparisons": comparisons, "overlap": overlap}
}

func encodeCSV(records [][]any) []byte {
	rows := make([][]string, len(records))
	for i, record := range records {
		for _, value := range record {
			if text, ok := value.(string); ok {
				value = escape.Spreadsheet(text)
			}
			rows[i] = append(rows[i], fmt.Sprint(value))
		}
	}
	var text bytes.Buffer
	_ = csv.NewWriter(&text).WriteAll(rows)        // a buffer takes any write
	if utf8.RuneCount(text.Bytes()) < text.Len() { // Excel reads UTF-8 only after this mark
		return append([]byte("\uFEFF"), text.Bytes()...)
	}
	return text.Bytes()
}
