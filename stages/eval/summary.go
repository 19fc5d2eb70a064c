package eval

import (
	"context"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	conciter "github.com/sourcegraph/conc/iter"

	"pathfinder/internal/dataset"
	"pathfinder/internal/scorecard"
	"pathfinder/internal/stage"
	"pathfinder/internal/stats"
)

// maxModels bounds the work of comparing every pair.
const maxModels = 64

// summarizer makes one summary.
type summarizer struct {
	*Stage
	metrics []metric
	entries []*entry
	pairs   [][2]string // each a model and its baseline
	summary scorecard.Summary
}

// Summarize implements [stage.Summarizer].
func (s *Stage) Summarize(_ context.Context, output iter.Seq2[dataset.Batch, error]) (stage.Summary, error) {
	z := &summarizer{Stage: s, metrics: s.metrics(), summary: scorecard.New(stats.Resamples, s.Seed)}
	for batch, err := range output {
		if err != nil {
			return stage.Summary{}, err
		}
		entries, err := s.entriesOf(batch, z.metrics)
		if err != nil {
			return stage.Summary{}, err
		}
		z.entries = append(z.entries, entries...)
	}
	if len(z.entries) > 0 {
		if err := z.summarize(); err != nil {
			return stage.Summary{}, err
		}
	}
	return stage.Summary{JSON: z.summary, Table: z.summary.Terminal(), Files: z.summary.Files()}, nil
}

func (z *summarizer) summarize() error {
	mergeBenchmarks(z.entries)
	z.summary.Models, _ = partition(z.entries, modelOf)
	z.summary.Benchmarks, _ = partition(z.entries, benchmarkOf)
	if err := z.checkInput(); err != nil {
		return err
	}
	repeats := pair(z.entries)
	z.addCIDEr()
	z.choosePairs()
	for i, m := range z.metrics {
		if z.has(i) {
			z.summary.Metrics = append(z.summary.Metrics, m.Metric)
		}
	}
	z.explain(repeats)

	var groups []group
	for _, whole := range z.benchmarks() {
		parts, err := z.splits(whole)
		if err != nil {
			return err
		}
		groups = append(append(groups, whole), parts...)
		z.summary.Overlap = append(z.summary.Overlap, z.overlaps(whole)...)
	}
	for i, found := range conciter.Map(groups, func(g *group) measured { return z.measure(*g) }) {
		z.summary.Results = append(z.summary.Results, found.results...)
		z.summary.Comparisons = append(z.summary.Comparisons, found.comparisons...)
		if g := groups[i]; g.By == "" && len(found.unpaired) > 0 {
			z.noteUnpaired(g.Benchmark, found.unpaired)
		}
	}
	correct(z.summary.Comparisons)
	z.noteNormalLimit()
	if len(z.summary.Benchmarks) == 1 {
		z.summary.Results = alsoAsAll(z.summary.Results, func(r *scorecard.Result) { r.Benchmark = "" })
		z.summary.Comparisons = alsoAsAll(z.summary.Comparisons, func(c *scorecard.Comparison) { c.Benchmark = "" })
		z.summary.Overlap = alsoAsAll(z.summary.Overlap, func(o *scorecard.Overlap) { o.Benchmark = "" })
	}
	return nil
}

// alsoAsAll lists an only benchmark's figures as those of all, too.
func alsoAsAll[T any](figures []T, rename func(*T)) []T {
	all := slices.Clone(figures)
	for i := range all {
		rename(&all[i])
	}
	return append(all, figures...)
}

func (z *summarizer) has(metric int) bool {
	return slices.ContainsFunc(z.entries, func(e *entry) bool { return !math.IsNaN(e.values[metric]) })
}

// checkInput finds the mistakes that only the rows can show.
func (z *summarizer) checkInput() error {
	models := z.summary.Models
	if len(models) > maxModels {
		return fmt.Errorf("the input's model column has %d names, and the limit is %d", len(models), maxModels)
	}
	if z.Baseline != "" && !slices.Contains(models, z.Baseline) {
		return fmt.Errorf("baseline: there is no model %q, only %s", z.Baseline, strings.Join(models, ", "))
	}
	for i, name := range z.By {
		if !slices.ContainsFunc(z.entries, func(e *entry) bool { return e.fields[i] != "" }) {
			return fmt.Errorf("by: no row's meta has a field %q; pf show lists what there is", name)
		}
	}
	for i, name := range z.Average {
		if !z.has(len(builtIn) + i) {
			return fmt.Errorf("average: no row has a number for %q, as a column or in meta", name)
		}
	}
	return nil
}

// choosePairs, with no baseline, sets each model against those with a lower reward.
func (z *summarizer) choosePairs() {
	_, parts := partition(z.entries, modelOf)
	reward := map[string]float64{}
	for model, entries := range parts {
		for _, e := range entries {
			reward[model] += e.values[rewardAt] / float64(len(entries))
		}
	}
	for i, model := range z.summary.Models {
		for _, baseline := range z.summary.Models[:i] {
			switch {
			case model == z.Baseline, z.Baseline == "" && reward[model] < reward[baseline]:
				z.pairs = append(z.pairs, [2]string{baseline, model})
			case baseline == z.Baseline, z.Baseline == "":
				z.pairs = append(z.pairs, [2]string{model, baseline})
			}
		}
	}
}
