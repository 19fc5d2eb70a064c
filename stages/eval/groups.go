package eval

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"pathfinder/internal/dataset"
	"pathfinder/internal/scorecard"
	"pathfinder/reasoning"
)

// maxParts keeps a split by something like an id from making a table of every row.
const maxParts = 500

// group is some entries, in the order of their places.
type group struct {
	scorecard.Group
	entries []*entry
	only    func(metric) bool // if set, just these are measured, and none is compared
}

// benchmarks returns a group for each, after one of all if there are several.
func (z *summarizer) benchmarks() (groups []group) {
	if len(z.summary.Benchmarks) > 1 {
		groups = append(groups, group{entries: z.entries})
	}
	_, parts := partition(z.entries, benchmarkOf)
	for _, name := range z.summary.Benchmarks {
		groups = append(groups, group{Group: scorecard.Group{Benchmark: name}, entries: parts[name]})
	}
	return groups
}

// splits returns the parts of a benchmark that get scores of their own.
func (z *summarizer) splits(whole group) ([]group, error) {
	var groups []group
	for _, parts := range [][]group{whole.split(scorecard.ByKind, kindOf), whole.split(scorecard.ByOverlap, overlapOf)} {
		if len(parts) > 1 {
			groups = append(groups, parts...)
		}
	}
	for i, name := range z.By {
		const none = "(none)"
		parts := whole.split("meta."+strings.TrimPrefix(name, "meta."), func(e *entry) string { return cmp.Or(e.fields[i], none) })
		if len(parts) > maxParts {
			return nil, fmt.Errorf("by: %q has %d values, and the limit is %d", name, len(parts), maxParts)
		}
		if len(parts) > 1 || parts[0].Value != none {
			groups = append(groups, parts...)
		}
	}
	for _, part := range whole.split(scorecard.ByAnswer, answerOf) {
		part.only = func(m metric) bool { return m.exploring }
		groups = append(groups, part)
	}
	return groups, nil
}

// split leaves out the entries whose value is empty.
func (g group) split(by string, valueOf func(*entry) string) (groups []group) {
	values, parts := partition(g.entries, valueOf)
	slices.Sort(values)
	for _, value := range values {
		if value != "" {
			groups = append(groups, group{Group: scorecard.Group{Benchmark: g.Benchmark, By: by, Value: value}, entries: parts[value]})
		}
	}
	return groups
}

func kindOf(e *entry) string {
	if e.kind == reasoning.Choice {
		return "closed"
	}
	return string(e.kind)
}

func overlapOf(e *entry) string {
	if e.anyoneSaw {
		return "seen"
	}
	return "unseen"
}

func answerOf(e *entry) string {
	switch {
	case e.kind == reasoning.Report:
		return ""
	case e.values[accuracyAt] == 1:
		return "right"
	}
	return "wrong"
}

// overlaps counts what each model had seen of a benchmark, and scores it on the rest.
func (z *summarizer) overlaps(whole group) (all []scorecard.Overlap) {
	_, parts := partition(whole.entries, modelOf)
	for _, model := range z.summary.Models {
		entries := parts[model]
		if entries == nil {
			continue
		}
		o := scorecard.Overlap{Model: model, Benchmark: whole.Benchmark, Rows: len(entries)}
		if !slices.ContainsFunc(entries, func(e *entry) bool { return e.seen.Overlap == nil }) {
			o.Items = new(count(entries, func(e *entry) bool { return *e.seen.Overlap }))
			o.Images = new(count(entries, func(e *entry) bool { return dataset.OrZero(e.seen.ImageOverlap) }))
			if unseen := slices.DeleteFunc(entries, func(e *entry) bool { return *e.seen.Overlap }); len(unseen) > 0 {
				found := z.measure(group{entries: unseen, only: func(m metric) bool { return m.Name == "accuracy" }})
				o.Unseen = new(found.results[0].Metrics["accuracy"])
			}
		}
		all = append(all, o)
	}
	return all
}

func count(entries []*entry, holds func(*entry) bool) (n int) {
	for _, e := range entries {
		if holds(e) {
			n++
		}
	}
	return n
}
