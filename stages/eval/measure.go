package eval

import (
	"math"
	"slices"

	"pathfinder/internal/scorecard"
	"pathfinder/internal/stats"
)

// sheet lays a group's values out for the bootstrap: a line for each place, and
// a series for each model and metric.
type sheet struct {
	*summarizer
	group    scorecard.Group
	clusters []int // of each line
	series   [][]float64
	columns  map[string]*column // by model
}

// column is one model's part of a sheet.
type column struct {
	scorecard.Result
	lines  []int
	series map[int]int // by metric
}

// newSheet takes entries in the order of their places.
func (z *summarizer) newSheet(g group) *sheet {
	s := &sheet{summarizer: z, group: g.Group, columns: map[string]*column{}}
	lines, numbers := make([]int, len(g.entries)), map[int]int{}
	for i, e := range g.entries {
		if i == 0 || e.place != g.entries[i-1].place {
			if _, ok := numbers[e.cluster]; !ok {
				numbers[e.cluster] = len(numbers)
			}
			s.clusters = append(s.clusters, numbers[e.cluster])
		}
		lines[i] = len(s.clusters) - 1
	}
	for i, e := range g.entries {
		c := s.columns[e.model]
		if c == nil {
			c = &column{Result: scorecard.Result{Model: e.model, Group: g.Group}, series: map[int]int{}}
			s.columns[e.model] = c
		}
		c.count(e)
		c.lines = append(c.lines, lines[i])
		for m, value := range e.values {
			if math.IsNaN(value) || g.only != nil && !g.only(z.metrics[m]) {
				continue
			}
			at, ok := c.series[m]
			if !ok {
				at = s.add(slices.Repeat([]float64{math.NaN()}, len(s.clusters)))
				c.series[m] = at
			}
			s.series[at][lines[i]] = value
		}
	}
	return s
}

func (c *column) count(e *entry) {
	tick := func(n *int, when bool) {
		if when {
			*n++
		}
	}
	c.Rows++
	tick(&c.Unreadable, e.unreadable)
	tick(&c.CutOff, e.cutOff)
	tick(&c.Failed, e.failed)
	tick(&c.Unjudged, e.unjudged)
}

func (s *sheet) add(values []float64) (at int) {
	s.series = append(s.series, values)
	return len(s.series) - 1
}

// contrast is a comparison to be made, between two series with values on the same lines.
type contrast struct {
	scorecard.Comparison
	metric, ours, theirs int
}

// contrasts pairs the models that answer the same items.
func (s *sheet) contrasts() (all []contrast, unpaired [][2]string) {
	for _, pair := range s.pairs {
		ours, theirs := s.columns[pair[0]], s.columns[pair[1]]
		if ours == nil || theirs == nil {
			continue
		}
		if !slices.Equal(ours.lines, theirs.lines) {
			unpaired = append(unpaired, pair)
			continue
		}
		for m, metric := range s.metrics {
			a, weHave := ours.series[m]
			b, theyHave := theirs.series[m]
			if weHave && theyHave {
				c := scorecard.Comparison{Model: pair[0], Baseline: pair[1], Group: s.group, Metric: metric.Name}
				all = append(all, contrast{c, m, s.where(a, b), s.where(b, a)})
			}
		}
	}
	return all, unpaired
}

// where returns a series less the lines that another lacks, as when a judge fails on a row.
func (s *sheet) where(series, other int) int {
	var masked []float64
	for i, value := range s.series[other] {
		if math.IsNaN(value) && !math.IsNaN(s.series[series][i]) {
			if masked == nil {
				masked = slices.Clone(s.series[series])
			}
			masked[i] = value
		}
	}
	if masked == nil {
		return series
	}
	return s.add(masked)
}

// measured is all that is found about one group.
type measured struct {
	results     []scorecard.Result
	comparisons []scorecard.Comparison
	unpaired    [][2]string
}

func (z *summarizer) measure(g group) (found measured) {
	s := z.newSheet(g)
	var contrasts []contrast
	if g.only == nil {
		contrasts, found.unpaired = s.contrasts()
	}
	means := stats.Means(s.series, s.clusters, uint64(z.Seed))
	for _, model := range z.summary.Models {
		if c := s.columns[model]; c != nil {
			c.Metrics = map[string]scorecard.Estimate{}
			for m, at := range c.series {
				c.Metrics[z.metrics[m].Name] = estimate(means[at], s.isBinary(m, at))
			}
			found.results = append(found.results, c.Result)
		}
	}
	for _, c := range contrasts {
		if means[c.ours].Rows > 0 {
			found.comparisons = append(found.comparisons, s.compare(c, means[c.ours].Minus(means[c.theirs])))
		}
	}
	return found
}

func (s *sheet) isBinary(metric, series int) bool {
	return s.metrics[metric].binary && !slices.ContainsFunc(s.series[series], func(v float64) bool { return v != 0 && v != 1 && !math.IsNaN(v) })
}

func estimate(mean stats.Mean, binary bool) scorecard.Estimate {
	e := scorecard.Estimate{Mean: mean.Value, Rows: mean.Rows, Method: mean.Method}
	if binary {
		e.Method = "wilson"
		e.Low, e.High = stats.Wilson(int(math.Round(mean.Value*float64(mean.Rows))), mean.Rows)
	} else {
		e.Low, e.High = mean.Interval()
	}
	return e
}

func (s *sheet) compare(c contrast, difference stats.Mean) scorecard.Comparison {
	for i, ours := range s.series[c.ours] {
		if theirs := s.series[c.theirs][i]; ours > theirs {
			c.Wins++
		} else if ours < theirs {
			c.Losses++
		}
	}
	c.Difference = estimate(difference, false)
	if s.isBinary(c.metric, c.ours) && s.isBinary(c.metric, c.theirs) {
		c.Test, c.P = "mcnemar", stats.McNemar(c.Wins, c.Losses)
	} else {
		c.Test, c.P = difference.Method, difference.P()
	}
	c.PHolm = c.P
	return c.Comparison
}

// correct applies Holm's method to each comparison across the benchmarks.
func correct(comparisons []scorecard.Comparison) {
	families := map[[5]string][]int{}
	for i, c := range comparisons {
		if c.Benchmark != "" {
			family := [5]string{c.Model, c.Baseline, c.By, c.Value, c.Metric}
			families[family] = append(families[family], i)
		}
	}
	for _, members := range families {
		p := make([]float64, len(members))
		for j, i := range members {
			p[j] = comparisons[i].P
		}
		for j, corrected := range stats.Holm(p) {
			comparisons[members[j]].PHolm = corrected
		}
	}
}
