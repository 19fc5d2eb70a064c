package rules

import (
	"regexp"
	"slices"

	"pathfinder/reasoning"
)

var (
	// concluded precedes the point of an answer that is a paragraph.
	concluded = regexp.MustCompile(`(?i)\b(?:most likely|diagnosis|cause)\b.*?\b(?:is|are)\b|\b(?:consistent with|suggestive of|indicative of|suggests?|shows?)\b`)
	anywhere  = regexp.MustCompile(`^`)
	// rival precedes something that the explanation sets aside.
	rival = regexp.MustCompile(`(?i)\b(?:rather than|instead of|unlike|rules? out|ruling out|excludes?|argues? against)\b`)
)

// Hypotheses returns an open item's answer, and the rivals that its text sets
// aside. There may be none: the rules make nothing up.
func Hypotheses(item reasoning.Item) []reasoning.Hypothesis {
	if item.Kind == reasoning.Report {
		return reportHypotheses(item.Answer)
	}
	answer := item.Answer
	if !reasoning.IsShort(answer) {
		sentences := split(answer, "")
		if found := append(phrasesAfter(concluded, sentences), phrasesAfter(anywhere, sentences)...); len(found) > 0 {
			answer = found[0]
		}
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

// phrasesAfter returns the first phrase after the cue in each sentence that has both.
func phrasesAfter(cue *regexp.Regexp, sentences []sentence) []string {
	var texts []string
	for _, s := range sentences {
		at := cue.FindStringIndex(s.text)
		if at == nil {
			continue
		}
		phrases := s.phrases(s.all(), nil)
		if i := slices.IndexFunc(phrases, func(p span) bool { return s.words[p.from].start >= at[1] }); i >= 0 {
			texts = append(texts, s.slice(phrases[i]))
		}
	}
	return texts
}
