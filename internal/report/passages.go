package report

import (
	"slices"
	"strings"

	"pathfinder/reasoning"
)

// Passage is a step of a trace, or the text between two.
type Passage struct {
	Parts []Part          `json:"parts"`
	Step  *reasoning.Step `json:"step,omitempty"`
}

// Part is plain text, or what a tag holds.
type Part struct {
	Text    string            `json:"text"`
	Tag     string            `json:"tag,omitempty"`
	Verdict reasoning.Verdict `json:"verdict,omitempty"`
	Node    *int              `json:"node,omitempty"`
}

// passages cuts a trace at its steps. With no steps and no scorer, it only marks the tags.
func passages(text string, steps []reasoning.Step, scorer *reasoning.Scorer) (all []Passage) {
	tags := outermost(reasoning.Tags(text))
	add := func(from, to int, step *reasoning.Step) {
		if strings.TrimSpace(text[from:to]) == "" {
			return
		}
		p := Passage{Step: step}
		for ; len(tags) > 0 && tags[0].End <= to; tags = tags[1:] {
			tag := tags[0]
			if tag.Start < from { // it spans passages, and shows as it was written
				continue
			}
			part := Part{Text: tag.Text, Tag: tag.Name, Verdict: tag.Verdict}
			if scorer != nil {
				if id, ok := scorer.NodeNamed(tag); ok {
					part.Node = &id
				}
			}
			p.Parts, from = append(p.Parts, Part{Text: text[from:tag.Start]}, part), tag.End
		}
		p.Parts = slices.DeleteFunc(append(p.Parts, Part{Text: text[from:to]}), func(p Part) bool { return p == Part{} })
		all = append(all, p)
	}
	at := 0
	for _, step := range steps {
		step.Text = "" // the parts hold it
		add(at, step.Start, nil)
		add(step.Start, step.End, &step)
		at = step.End
	}
	add(at, len(text), nil)
	return all
}

// outermost drops the tags that a later one overlaps.
func outermost(tags []reasoning.Tag) (kept []reasoning.Tag) {
	for _, tag := range tags {
		for len(kept) > 0 && kept[len(kept)-1].End > tag.Start {
			kept = kept[:len(kept)-1]
		}
		kept = append(kept, tag)
	}
	return kept
}
