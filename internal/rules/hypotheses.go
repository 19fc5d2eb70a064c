package rules

import (
	"regexp"
	"slices"

	"pathfinder/reasoning"
)

// rival precedes something that the explanation sets aside.
var rival = regexp.MustCompile(`(?i)\b(?:rather than|instead of|unlike|rules? out|ruling out|excludes?|argues? against)\b`)

// Hypotheses returns an open item's answer, and the rivals that its text sets
// aside. There may be none: the rules make nothing up. Those of a report are its findings.
func Hypotheses(item reasoning.Item) []reasoning.Hypothesis {
	if item.Kind == reasoning.Report {
		return reportHypotheses(item.Answer)
	}
	answer := item.Answer
	if !reasoning.IsShort(answer) {
		answer = point(item)
	}
	hypotheses := []reasoning.Hypothesis{{Text: answer, Correct: true}}
	right := termsOf(newSentence(answer, ""))
	for _, text := range rivals(item) {
		if s := newSentence(text, ""); s.shared(s.all(), right) < s.substance(s.all()) {
			hypotheses = append(hypotheses, reasoning.Hypothesis{Text: text})
		}
	}
	return hypotheses[:min(len(hypotheses), 4)]
}

func rivals(item reasoning.Item) []string {
	texts := phrasesAfter(rival, explanationOf(item))
	if len(item.Images) == 0 {
		return texts
	}
	for _, o := range described(item.Description) {
		if o.absent {
			texts = append(texts, o.finding)
		}
	}
	return append(texts, offered(item)...)
}

// offered returns the other side of "Is this CT or MRI?", where the answer is a word on one side.
func offered(item reasoning.Item) []string {
	s, answer := newSentence(item.Question, ""), termsOf(newSentence(item.Answer, ""))
	or := slices.IndexFunc(s.words, func(w word) bool { return w.lower == "or" })
	after := or + 1
	for after < len(s.words) && s.words[after].class == article {
		after++
	}
	if or < 1 || after == len(s.words) || len(answer) != 1 {
		return nil
	}
	for _, sides := range [][2]int{{or - 1, after}, {after, or - 1}} {
		if other := sides[1]; answer.index(s.words[sides[0]]) >= 0 && s.words[other].class == content {
			return []string{s.slice(span{other, other + 1})}
		}
	}
	return nil
}
