package eval

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"pathfinder/internal/scorecard"
	"pathfinder/internal/stats"
	"pathfinder/reasoning"
)

func (z *summarizer) note(format string, args ...any) {
	z.summary.Notes = append(z.summary.Notes, fmt.Sprintf(format, args...))
}

// explain names how the rows were scored, and all that could mislead.
func (z *summarizer) explain(repeats bool) {
	some := func(holds func(*entry) bool) bool { return slices.ContainsFunc(z.entries, holds) }
	switch {
	case !some(func(e *entry) bool { return e.kind == reasoning.Open }):
	case z.OpenAnswers == byJudge:
		z.note("An open answer is right if it matches exactly, or if the judge %s says so.", z.Judge.Model)
	default:
		z.note("An open answer is right only if it matches exactly, with case, punctuation and plurals folded.")
	}
	if some(func(e *entry) bool { return e.kind == reasoning.Report }) {
		model, _, _ := strings.Cut(cmp.Or(z.BERTScore.Model.Hub, "a local model"), "@")
		z.note("A report's accuracy is its BERTScore F1 with %s, not rescaled, so even an unrelated report scores high.", model)
	}
	if z.Judge != nil && z.Exploration && some(func(e *entry) bool { return e.kind == reasoning.Choice }) {
		z.note("step_exploration and branch_exploration are counted by the judge %s, on questions with options.", z.Judge.Model)
	}
	if n := count(z.entries, func(e *entry) bool { return e.unjudged }); n > 0 {
		z.note("The judge failed on %d of the rows (see judge_error). They still count in accuracy, an open answer by exact match.", n)
	}
	_, parts := partition(z.entries, modelOf)
	for _, model := range z.summary.Models {
		if n := count(parts[model], func(e *entry) bool { return e.silent }); n > 0 {
			z.note("%s has no response to %d of its %d rows, which count as wrong.", model, n, len(parts[model]))
		}
	}
	for i, name := range z.Average {
		if n := count(z.entries, func(e *entry) bool { return math.IsNaN(e.values[len(builtIn)+i]) }); n > 0 {
			z.note("%s is missing in %d of the rows, which its mean leaves out.", name, n)
		}
	}
	if repeats {
		z.note("A model answers some questions more than once. Each answer counts as a row, so Wilson's intervals and McNemar's p are too sure.")
	}
}

func (z *summarizer) noteNormalLimit() {
	used := slices.ContainsFunc(z.summary.Comparisons, func(c scorecard.Comparison) bool { return c.Difference.Method == stats.Normal })
	for _, r := range z.summary.Results {
		for _, e := range r.Metrics {
			used = used || e.Method == stats.Normal
		}
	}
	if used {
		z.note("Over more than %d questions or images, the bootstrap's normal limit stands in for its resamples.", stats.MaxResampled)
	}
}

func (z *summarizer) noteUnpaired(benchmark string, pairs [][2]string) {
	if benchmark == "" {
		z.note("The models do not all answer the same questions, so their totals cannot all be compared.")
		return
	}
	others := ""
	if len(pairs) > 1 {
		others = fmt.Sprintf(" Nor are %d more pairs.", len(pairs)-1)
	}
	z.note("%s and %s are not compared on %s, since they answer different questions.%s", pairs[0][0], pairs[0][1], benchmark, others)
}
