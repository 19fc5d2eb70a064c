package rules

import (
	"regexp"
	"slices"
	"strings"

	"pathfinder/reasoning"
)

var (
	stressed = regexp.MustCompile(`\*\*([^*:\n]+)\*\*(?:[^:]|$)|(?:is|is called|is known as) (?:the |an? )?["“]([^"”\n]+)["”]`)
	// asking precedes what a question asks for. The other cues precede the point of a paragraph.
	asking    = regexp.MustCompile(`(?i)^.*\b(?:what|which|identify)\b`)
	equated   = regexp.MustCompile(`(?i)\b(?:is|would be)\b`)
	suggested = regexp.MustCompile(`(?i)\b(?:consistent with|suggestive of|indicative of|suggests?|indicates?|characteristic of|points? to(?:wards)?)\b`)
	shown     = regexp.MustCompile(`(?i)\b(?:show(?:s|ing)|demonstrat(?:es|ing)|reveal(?:s|ing))\b`)
	anywhere  = regexp.MustCompile(`^`)
	// looking marks a question that asks what an image shows.
	looking = regexp.MustCompile(`(?i)\b(?:shows?|shown|seen|visible|describe|findings?|abnormal\w*|wrong)\b`)
	// qualified marks a sentence that names something only to doubt it or set it aside.
	qualified = regexp.MustCompile(`(?i)\b(?:not|never|could|may|might|if|although|but|whereas|however|another|other|avoid\w*|contraindicated|unlikely|less)\b|n't\b`)
	// describing follows an "is" whose subject was the point, if anything was.
	describing = regexp.MustCompile(`^ (?:the most|\w+(?:ive|ic|al) of)\b`)
	// bridges may stand between a cue and the point.
	bridges = setOf("most likely probably typically called known termed referred as due to")
	// continuing words show that the phrase before them is not yet the whole point.
	continuing = setOf("of that to known called by and or")
	relatives  = setOf("who which that it this there")
)

// point returns the few words of a paragraph that answer the question, or "" if no
// wording marks them. They will be rewarded as the answer, so it does not guess.
func point(item reasoning.Item) string {
	question, sentences := split(item.Question, ""), split(strings.ReplaceAll(item.Answer, "**", ""), "")
	if len(question) == 0 || len(sentences) == 0 {
		return ""
	}
	asked, sought := termsOf(question...), question[len(question)-1].sought()
	plain := slices.DeleteFunc(slices.Clone(sentences), func(s sentence) bool { return qualified.MatchString(s.text) })
	var found []string
	for _, s := range plain {
		found = append(found, s.equatedWith(sought)...)
	}
	if first := sentences[0]; !qualified.MatchString(first.text) {
		found = slices.Concat(first.stressedIn(item.Answer), found, first.subjectThatIs(sought))
	}
	if len(item.Images) > 0 && looking.MatchString(item.Question) { // the answer is a caption, which says what is shown in any words
		found = slices.Concat(found, phrasesAfter(suggested, sentences), phrasesAfter(shown, sentences), phrasesAfter(anywhere, sentences))
	}
	for _, text := range found {
		if s := newSentence(text, ""); reasoning.IsShort(text) && 2*s.shared(s.all(), asked) <= s.substance(s.all()) && s.substance(s.all()) > 0 {
			return text
		}
	}
	return ""
}

// sought returns the noun that a question asks for, such as the "drug" of "Which oral drug …?".
func (s *sentence) sought() terms {
	start := len(asking.FindString(s.text))
	at := slices.IndexFunc(s.words, func(w word) bool {
		return w.start >= start && (w.class == content || w.class == vague || w.lower == "cause") && !bridges[w.lower]
	})
	if start == 0 || at < 0 {
		return nil
	}
	for s.fused(at+1) || s.gap(at+1) == " " && (s.words[at+1].class == content || s.words[at+1].class == vague || s.words[at+1].lower == "cause") {
		at++
	}
	return terms{s.words[at].lower}
}

func (s *sentence) names(p span, sought terms) bool {
	return slices.ContainsFunc(s.words[p.from:p.to], func(w word) bool { return sought.index(w) >= 0 })
}

// equatedWith returns the phrase of "The drug … is metformin", where a drug is sought.
func (s *sentence) equatedWith(sought terms) (texts []string) {
	for _, at := range equated.FindAllStringIndex(s.text, 4) {
		between, p, ok := s.phraseAfter(at[1])
		if !ok || between.from < 2 || relatives[s.words[between.from-2].lower] || !s.names(span{0, between.from}, sought) ||
			slices.ContainsFunc(s.words[between.from:between.to], func(w word) bool { return w.class != article && !bridges[w.lower] }) ||
			describing.MatchString(s.text[at[1]:]) {
			continue
		}
		// A mere predicate, such as "associated", is no answer.
		if s.gap(p.to) != " " || p.len() > 1 && !isAdjective(s.words[p.to-1].lower) && !continuing[s.words[p.to].lower] {
			texts = append(texts, s.slice(p))
		}
	}
	return texts
}

// subjectThatIs returns the phrase of "Metformin is a drug …", where a drug is sought.
func (s *sentence) subjectThatIs(sought terms) []string {
	phrases := s.phrases(s.all(), nil)
	if len(phrases) == 0 {
		return nil
	}
	if p := phrases[0]; p.from == 0 && s.gap(p.to) == " " && copulas[s.words[p.to].lower] && s.names(span{p.to, len(s.words)}, sought) {
		return []string{s.slice(p)}
	}
	return nil
}

// stressedIn returns what a paragraph's first line puts in bold type or quotes, if that is one thing, and is in s.
func (s *sentence) stressedIn(paragraph string) []string {
	opening, _, _ := strings.Cut(paragraph, "\n")
	if marked := stressed.FindAllStringSubmatch(opening, 2); len(marked) == 1 {
		if text := strings.TrimRight(marked[0][1]+marked[0][2], ".,"); strings.Contains(s.text, text) {
			return []string{text}
		}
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

// phraseAfter returns the first phrase from a byte of the text on, and the words before it.
func (s *sentence) phraseAfter(start int) (between, phrase span, ok bool) {
	for _, p := range s.phrases(s.all(), nil) {
		if s.words[p.from].start >= start {
			return span{slices.IndexFunc(s.words, func(w word) bool { return w.start >= start }), p.from}, p, true
		}
	}
	return between, phrase, false
}
