package rules

import (
	"regexp"
	"slices"
	"strings"

	"pathfinder/reasoning"
)

const (
	maxObservation = 12 // words
	maxEachWay     = 3  // findings of a report that are supported, and that are refuted
)

var section = regexp.MustCompile(`(?i)\b(?:findings?|impressions?|conclusions?)\s*:`)

// reported returns what a report finds and what it rules out, with what is abnormal first.
func reported(report string) []observation {
	var abnormal, others []observation
	// Reports are often all in lower case, where split takes no full stop for an end.
	for _, s := range readExplanation(strings.ReplaceAll(section.ReplaceAllString(report, "\n"), ". ", ".\n"), reasoning.FromImage, nil) {
		affirmed, denied := s.denials()
		switch o, ok := s.finding(affirmed); {
		case ok && s.holds(affirmed, normals):
			others = append(others, o)
		case ok:
			abnormal = append(abnormal, o)
		}
		others = append(others, denied...)
	}
	return slices.DeleteFunc(append(abnormal, others...), func(o observation) bool {
		return strings.Contains(strings.ToLower(o.text+o.finding), "xxx") // a word that was removed for privacy
	})
}

// finding reads a clause that states something for certain.
func (s *sentence) finding(clause span) (_ observation, ok bool) {
	for clause.len() > 0 && (s.words[clause.from].class == article || s.words[clause.from].class == function) {
		clause.from++
	}
	for clause.len() > 0 && (s.words[clause.to-1].class == article || s.words[clause.to-1].class == function) {
		clause.to--
	}
	if clause.len() == 0 || s.holds(s.all(), hedges) {
		return observation{}, false
	}
	var skip []int
	normal, inference := -1, -1
	for i := clause.from; i < clause.to; i++ {
		switch w := s.words[i].lower; {
		case normals[w]:
			normal, skip = i, append(skip, i)
		case inferences[w] && inference < 0:
			inference = i
		case fillers[w]:
			skip = append(skip, i)
		}
	}
	about := clause
	if verb := slices.IndexFunc(s.words[:clause.to], func(w word) bool { return showing[w.lower] }); verb >= clause.from {
		about.from = verb + 1 // "the spine shows osteophytes"
	}
	if inference > clause.from { // "opacity, consistent with pneumonia"
		about, clause = span{inference + 1, clause.to}, span{clause.from, inference}
		for clause.len() > 1 && s.words[clause.to-1].class != content {
			clause.to--
		}
	}
	phrases := s.phrases(about, skip)
	if len(phrases) == 0 || clause.len() > maxObservation {
		return observation{}, false
	}
	o := observation{text: s.uncapitalised(clause), finding: s.uncapitalised(phrases[0])}
	switch end := phrases[0].to; {
	case normal >= 0: // "the lungs are clear"
		o.finding = s.words[normal].lower + " " + o.finding
	case inference < 0 && end < clause.to && copulas[s.words[end].lower] && !fillers[s.words[clause.to-1].lower]:
		state := span{end + 1, clause.to} // "the heart is mildly enlarged"
		if state.len() <= 2 && !s.holds(span{end + 1, end + 2}, fillers) {
			o.finding = s.slice(state) + " " + o.finding
		} else if !s.holds(state, fillers) {
			return observation{}, false
		}
	}
	if reasoning.Fold(o.text) == reasoning.Fold(o.finding) { // a bare "Mild emphysema." needs a node of its own
		o.text = "signs of " + o.text
	}
	return o, true
}

func reportHypotheses(report string) (hypotheses []reasoning.Hypothesis) {
	count := map[bool]int{}
	for _, o := range reported(report) {
		repeated := slices.ContainsFunc(hypotheses, func(h reasoning.Hypothesis) bool { return reasoning.Fold(h.Text) == reasoning.Fold(o.finding) })
		if !repeated && count[o.absent] < maxEachWay {
			count[o.absent]++
			hypotheses = append(hypotheses, reasoning.Hypothesis{Text: o.finding, Correct: !o.absent})
		}
	}
	return hypotheses
}
