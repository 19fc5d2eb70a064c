package report

import (
	"slices"
	"strings"

	"pathfinder/internal/scorecard"
)

// Scores is an eval's summary, with the paper's figures where they apply.
type Scores struct {
	*scorecard.Summary
	Tables []scorecard.Table      `json:"tables"`
	Paper  map[string]Counterpart `json:"paper"` // by benchmark
}

func (r *Reader) scores(s *Stage) (*Scores, error) {
	version := s.file(scorecard.File)
	if version == "" {
		return nil, nil
	}
	return Remember(&r.memo, "scores "+s.Address, version, func() (*Scores, error) {
		summary, err := scorecard.Read(s.dir)
		if err != nil {
			return nil, err
		}
		r.makePublic(summary)
		scores := &Scores{Summary: summary, Tables: summary.Tables(), Paper: map[string]Counterpart{}}
		for _, result := range summary.Results {
			if figures, ok := counterpart(result.Benchmark, result.Rows); ok && result.By == "" && !scores.Paper[result.Benchmark].Same {
				scores.Paper[result.Benchmark] = figures
			}
		}
		summary.Comparisons, summary.Overlap = nil, nil // the tables show them
		return scores, nil
	})
}

// makePublic drops the splits by meta fields, and the folders of names that are paths.
func (r *Reader) makePublic(s *scorecard.Summary) {
	private := func(g scorecard.Group) bool { return strings.HasPrefix(g.By, "meta.") }
	s.Results = slices.DeleteFunc(s.Results, func(r scorecard.Result) bool { return private(r.Group) })
	s.Comparisons = slices.DeleteFunc(s.Comparisons, func(c scorecard.Comparison) bool { return private(c.Group) })

	// Names that differ only in their folders must stay apart.
	public, taken := map[string]string{"": ""}, map[string]bool{}
	rename := func(names ...*string) {
		for _, name := range names {
			if _, ok := public[*name]; !ok {
				short := r.scrub(*name)
				for taken[short] {
					short += "′"
				}
				public[*name], taken[short] = short, true
			}
			*name = public[*name]
		}
	}
	for _, names := range [][]string{s.Models, s.Benchmarks, s.Notes} {
		for i := range names {
			rename(&names[i])
		}
	}
	for i := range s.Results {
		rename(&s.Results[i].Model, &s.Results[i].Benchmark)
	}
	for i := range s.Comparisons {
		rename(&s.Comparisons[i].Model, &s.Comparisons[i].Baseline, &s.Comparisons[i].Benchmark)
	}
	for i := range s.Overlap {
		rename(&s.Overlap[i].Model, &s.Overlap[i].Benchmark)
	}
	for i := range s.Metrics {
		s.Metrics[i].Meaning = r.scrub(s.Metrics[i].Meaning)
	}
}
