package rules

import (
	"slices"
	"strings"

	"pathfinder/reasoning"
)

// name recognises an option by its text. Letters are of no use: explanations
// keep theirs when options are shuffled or dropped.
type name struct {
	terms   terms
	weights []float64 // a term that options share tells less
}

func namesOf(candidates []reasoning.Candidate) []name {
	names := make([]name, len(candidates))
	for i, c := range candidates {
		names[i].terms = termsOf(newSentence(c.Text, ""))
	}
	for i, n := range names {
		for _, term := range n.terms {
			weight, sharers := 1.0, 0.0
			if lexicon[term] != content {
				weight = 0.4
			}
			for _, other := range names {
				if slices.Contains(other.terms, term) {
					sharers++
				}
			}
			names[i].weights = append(names[i].weights, weight/sharers)
		}
	}
	return names
}

// sighting is where a sentence names an option, and how fully.
type sighting struct {
	at    []int // word positions
	share float64
}

func (n name) in(s *sentence) sighting {
	var seen sighting
	var found []int
	for i, w := range s.words {
		if term := n.terms.index(w); term >= 0 && !slices.Contains(found, term) {
			found, seen.at = append(found, term), append(seen.at, i)
			seen.share += n.weights[term]
		}
	}
	if len(found) > 0 {
		total := 0.0
		for _, weight := range n.weights {
			total += weight
		}
		seen.share /= total
	}
	return seen
}

// statement is what the explanation says about one option.
type statement struct {
	*sentence
	named   []int  // where the option's own words are
	excerpt span   // the part that a trace would quote
	phrases []span // the entities in that part
}

// Limits on an excerpt, in words.
const minExcerpt, goodExcerpt, maxExcerpt = 4, 28, 44

// newStatement returns nil for a sentence that says nothing beyond the option's name.
func newStatement(s *sentence, named []int) *statement {
	st := &statement{sentence: s, named: named}
	if st.excerpt = st.clip(); st.excerpt.len() < minExcerpt || st.excerpt.len() > maxExcerpt {
		return nil
	}
	skip := named
	for i := st.subjectEnd(); i > 0 && s.gap(i) == " " && s.gap(i+1) == " "; i++ { // up to the verb, whatever it is
		skip = append(slices.Clip(skip), i)
		if w := s.words[i].lower; !carriers[w] && !strings.HasSuffix(w, "ly") {
			break
		}
	}
	if st.phrases = s.phrases(st.excerpt, skip); len(st.phrases) == 0 {
		return nil
	}
	return st
}

// subjectEnd is the position after the option's name if the sentence opens with it, or 0.
func (st *statement) subjectEnd() int {
	if len(st.named) == 0 || st.named[0] > 2 || st.named[0] > 0 && st.words[st.named[0]-1].class != article && st.words[st.named[0]-1].lower != "of" {
		return 0
	}
	end := st.named[0] + 1
	for _, at := range st.named[1:] {
		if at <= end+2 {
			end = at + 1
		}
	}
	return end
}

// clip ends a long sentence at a clause, after the option's name and never
// just before the "but" that would reverse it.
func (st *statement) clip() span {
	whole := st.all()
	if connectives[st.words[0].lower] {
		whole.from++
	}
	if whole.len() <= goodExcerpt {
		return whole
	}
	earliest, end, depth := 2*minExcerpt, whole.to, 0
	if len(st.named) > 0 {
		earliest = max(earliest, st.named[len(st.named)/2]+minExcerpt)
	}
	for i := range whole.to {
		gap, w := st.gap(i), st.words[i].lower
		depth += strings.Count(gap, "(") - strings.Count(gap, ")")
		if i < earliest || depth > 0 || st.words[i-1].class == function {
			continue
		}
		if contrasts[w] && clauseOpeners[w] && i <= goodExcerpt {
			earliest, end = i+minExcerpt, whole.to
			continue
		}
		opens := clauseOpeners[w] || strings.Contains(gap, ";") || w == "given" ||
			strings.Contains(gap, ",") && st.words[i].class == verb && strings.HasSuffix(w, "ing")
		if opens && (i <= goodExcerpt || end == whole.to) {
			end = i
		}
	}
	return span{whole.from, end}
}

// How much of an option's name a sentence must hold to be about it.
const minShare, minShareKeyed = 0.65, 0.3

// findStatements returns the best statement on each option, or nil where the
// explanation is silent.
func findStatements(candidates []reasoning.Candidate, explanation []sentence, question terms, exception bool) []*statement {
	names := namesOf(candidates)
	best, merits := make([]*statement, len(names)), make([]float64, len(names))
	sightings := make([]sighting, len(names))
	for i := range explanation {
		s := &explanation[i]
		fullest, subjects := 0.0, 0.0
		for option, n := range names {
			sightings[option] = n.in(s)
			fullest = max(fullest, sightings[option].share)
			if sightings[option].share >= minShare {
				subjects++
			}
		}
		for option, seen := range sightings {
			refuted := candidates[option].Verdict == reasoning.Refute
			keyed := s.keyed && refuted && seen.share >= minShareKeyed && seen.share == fullest
			named := seen.share >= minShare && seen.share >= fullest-0.2 && (!s.keyed || seen.share == fullest)
			if !keyed && !named {
				continue
			}
			st := newStatement(s, seen.at)
			if st == nil || refuted && !keyed && st.isTable() {
				continue
			}
			merit := st.readability() + 3*seen.share - 0.5*subjects
			switch {
			case keyed:
				merit += 4
			case !refuted && s.keyed && st.subjectEnd() == 0: // about a wrong option
				merit -= 2
			case !refuted && st.subjectEnd() > 0: // as the wrong options' statements are, so the form tells nothing
				merit += st.relevance(question) + 1.5
			case !refuted:
				merit += st.relevance(question)
			}
			if best[option] == nil || merit > merits[option] {
				best[option], merits[option] = st, merit
			}
		}
	}
	right := slices.IndexFunc(candidates, func(c reasoning.Candidate) bool { return c.Verdict == reasoning.Support })
	if right < 0 {
		return best
	}
	if best[right] == nil {
		best[right] = mainPoint(explanation, question, names[right], best, exception)
		return best
	}
	for option, st := range best { // one sentence argues both ways only if it draws a contrast
		if option != right && st != nil && st.sentence == best[right].sentence && !st.holds(st.excerpt, contrasts) {
			best[option] = nil
		}
	}
	return best
}

// mainPoint stands in where the right answer is never named: the explanation
// as a whole is about it. What is said of a rival alone argues only for an exception.
func mainPoint(explanation []sentence, question terms, answer name, taken []*statement, exception bool) *statement {
	var best *statement
	var bestMerit float64
	for i := range explanation {
		s := &explanation[i]
		st := newStatement(s, nil)
		if st == nil {
			continue
		}
		share := answer.in(s).share
		merit := st.readability() + st.relevance(question) + 4*share - 0.1*float64(i)
		if slices.ContainsFunc(taken, func(t *statement) bool { return t != nil && t.sentence == s }) {
			if !exception && share < 0.5 {
				continue
			}
			merit -= 3
		}
		if best == nil || merit > bestMerit {
			best, bestMerit = st, merit
		}
	}
	return best
}

// pronounces reports whether the sentence only declares the answer, and gives no reason.
func (s *sentence) pronounces() bool {
	text := strings.ToLower(s.text)
	return strings.Contains(text, "most appropriate") || strings.Contains(text, "next step") || strings.Contains(text, "next best step")
}

// readability favours a short, whole sentence that stands alone and has the option as its subject.
func (st *statement) readability() float64 {
	merit := -0.1 * float64(max(st.excerpt.len()-goodExcerpt, 0))
	if st.subjectEnd() > 0 {
		merit += 1.5
	} else if leaning[st.words[0].lower] {
		merit--
	}
	if st.isTable() {
		merit -= 2.5
	}
	if st.pronounces() {
		merit -= 2.5
	}
	return merit
}

// isTable reports whether the statement looks like a heading, or like cells run together.
func (st *statement) isTable() bool {
	glue, capitals := 0, 0
	for _, w := range st.words[1:st.excerpt.to] {
		if w.class != content && w.class != vague {
			glue++
		} else if w.end-w.start > 3 && !isLower(st.text[w.start]) && isLower(st.text[w.start+1]) {
			capitals++
		}
	}
	return glue*7 < st.excerpt.len() && st.subjectEnd() == 0 || capitals > max(glue, 2) || strings.HasSuffix(st.text, ":")
}

func (st *statement) relevance(question terms) float64 {
	return 0.4 * float64(min(st.shared(st.excerpt, question), 5))
}

// affirmed returns the phrases that come before any denial.
func (st *statement) affirmed() []span {
	return slices.DeleteFunc(slices.Clone(st.phrases), func(p span) bool { return st.holds(span{0, p.from}, denials) })
}

// isPlain reports whether the statement simply links its option to some
// things, so that those can stand for it.
func (st *statement) isPlain() bool {
	return len(st.named) > 0 && !st.keyed && len(st.words) <= goodExcerpt && !strings.ContainsAny(st.text, ":=") &&
		!st.holds(span{0, st.named[0]}, denials) && len(st.affirmed()) > 0
}
