package rules

import (
	"regexp"
	"slices"
	"strings"

	"pathfinder/reasoning"
)

var (
	stressed = regexp.MustCompile(`\*\*([^*:\n]+)\*\*(?:[^:]|$)|(?:is|as|called) (?:the |an? )?["“]([^"”\n]+)["”]`)
	// concluded, equated and suggested precede the point of a paragraph, the surest first.
	concluded  = regexp.MustCompile(`(?i)\b(?:most likely|diagnosis|cause|answer)\b.*?\b(?:is|are|would be)\b`)
	equated    = regexp.MustCompile(`(?i)\b(?:is|are|be|include|includes)\b`)
	suggested  = regexp.MustCompile(`(?i)\b(?:consistent with|suggestive of|indicative of|suggests?|indicates?|characteristic of|points? to(?:wards)?)\b`)
	shown      = regexp.MustCompile(`(?i)\b(?:show(?:s|ing)|demonstrat(?:es|ing)|reveal(?:s|ing))\b`)
	diagnostic = regexp.MustCompile(`(?i)(?:what|which)[^.]{0,40}\b(?:diagnosis|condition|disorder|disease)\b[^.]*$`)
	anywhere   = regexp.MustCompile(`^`)
	// bridges may stand between a cue and the point.
	bridges = setOf("most likely probably typically called known termed referred as due to")
	// governing words show that the phrase before them is not yet the point.
	governing = setOf("of that to known called")
)

// point returns the few words of a paragraph that answer the question, or "" if no
// wording marks them. They will be rewarded as the answer, so it does not guess.
func point(item reasoning.Item) string {
	asked := termsOf(split(item.Question, "")...)
	isNew := func(text string) bool {
		s := newSentence(text, "")
		return reasoning.IsShort(text) && 2*s.shared(s.all(), asked) <= s.substance(s.all()) && s.substance(s.all()) > 0
	}
	sentences := split(strings.ReplaceAll(item.Answer, "**", ""), "")
	if len(sentences) == 0 {
		return ""
	}
	var found []string
	opening, _, _ := strings.Cut(item.Answer, "\n")
	if marked := stressed.FindAllStringSubmatch(opening, 2); len(marked) == 1 {
		found = append(found, strings.TrimRight(marked[0][1]+marked[0][2], ".,"))
	}
	found = append(found, phrasesRightAfter(concluded, sentences)...)
	if first := sentences[0]; 3*first.shared(first.all(), asked) >= first.substance(first.all()) { // it restates the question
		found = slices.Concat(found, first.subject(), phrasesRightAfter(equated, sentences[:1]))
	}
	if diagnostic.MatchString(item.Question) { // elsewhere a diagnosis is only a step on the way
		found = append(found, phrasesRightAfter(suggested, sentences)...)
	}
	if len(item.Images) > 0 { // a caption says what is shown, in any words
		found = slices.Concat(found, phrasesAfter(suggested, sentences), phrasesAfter(shown, sentences), phrasesAfter(anywhere, sentences))
	}
	if at := slices.IndexFunc(found, isNew); at >= 0 {
		return found[at]
	}
	return ""
}

// subject returns the phrase of "Pyrimethamine is …", if the sentence opens so.
func (s *sentence) subject() []string {
	if phrases := s.phrases(s.all(), nil); len(phrases) > 0 && phrases[0].from == 0 && s.gap(phrases[0].to) == " " && copulas[s.words[phrases[0].to].lower] {
		return []string{s.slice(phrases[0])}
	}
	return nil
}

// phrasesAfter returns the first phrase after the cue in each sentence that has both.
func phrasesAfter(cue *regexp.Regexp, sentences []sentence) (texts []string) {
	for _, s := range sentences {
		if at := cue.FindStringIndex(s.text); at != nil {
			if _, p, ok := s.phraseAfter(at[1]); ok {
				texts = append(texts, s.slice(p))
			}
		}
	}
	return texts
}

// phrasesRightAfter returns the phrases that follow a cue at once, and are no mere predicate such as "associated".
func phrasesRightAfter(cue *regexp.Regexp, sentences []sentence) (texts []string) {
	for _, s := range sentences {
		for _, at := range cue.FindAllStringIndex(s.text, 4) {
			between, p, ok := s.phraseAfter(at[1])
			if !ok || slices.ContainsFunc(s.words[between.from:between.to], func(w word) bool { return w.class != article && !bridges[w.lower] }) {
				continue
			}
			if s.gap(p.to) != " " || p.len() > 1 && !isAdjective(s.words[p.to-1].lower) && !governing[s.words[p.to].lower] {
				texts = append(texts, s.slice(p))
			}
		}
	}
	return texts
}

// phraseAfter returns the first phrase from a byte of the text on, and the words before it.
func (s *sentence) phraseAfter(start int) (between, phrase span, ok bool) {
	for _, p := range s.phrases(s.all(), nil) {
		if s.words[p.from].start >= start {
			return span{slices.IndexFunc(s.words, func(w word) bool { return w.start >= start }), p.from}, p, true
		}
	}
	return between, phrase, false
}
