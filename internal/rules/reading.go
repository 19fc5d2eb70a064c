package rules

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"pathfinder/reasoning"
)

// reading is all that the rules make of an item. Stages share it, and do not change it.
type reading struct {
	item       reasoning.Item
	candidates []reasoning.Candidate
	arguments  []argument // one for each candidate
	opening    sentence   // the explanation's first
	exception  bool       // the question asks for the option that does not fit
	plain      bool       // every option has a plain statement of its own
	silent     bool       // some option has no statement
}

// argument is the case for or against one option.
type argument struct {
	*statement        // nil where the explanation is silent
	key, spare []span // its phrases: those that a trace names, and the next best
}

const (
	maxClues    = 8
	maxKeyWords = 4 // two phrases are named only if they are this short together
)

func read(item reasoning.Item, candidates []reasoning.Candidate, question []sentence) *reading {
	r := &reading{item: item, candidates: candidates}
	if n := len(question); n > 0 {
		last := &question[n-1]
		r.exception = last.holds(last.all(), exceptions) && !last.holds(span{0, 1}, whys)
	}
	asked, explanation := termsOf(question...), explanationOf(item)
	statements := findStatements(candidates, explanation, asked, r.exception)
	r.silent = slices.Contains(statements, nil)
	r.plain = !r.silent && !r.exception
	for i, st := range statements {
		r.plain = r.plain && st.isPlain() &&
			!slices.ContainsFunc(statements[:i], func(other *statement) bool { return other.sentence == st.sentence })
	}
	for i, st := range statements {
		if st != nil {
			st.sentence, r.opening = new(*st.sentence), explanation[0] // so that the other sentences are freed
		}
		r.arguments = append(r.arguments, r.argue(st, candidates[i].Verdict == reasoning.Support, asked))
	}
	return r
}

func explanationOf(item reasoning.Item) []sentence {
	sentences := readExplanation(item.Description, reasoning.FromImage, nil)
	sentences = append(sentences, readExplanation(item.Reasoning, reasoning.FromReasoning, item.Options)...)
	if item.Kind == reasoning.Open && !reasoning.IsShort(item.Answer) {
		sentences = append(sentences, readExplanation(item.Answer, reasoning.FromReasoning, nil)...)
	}
	return sentences
}

// argue picks a statement's key phrases: for the right answer what the question
// shows, and for a wrong one what it does not.
func (r *reading) argue(st *statement, supported bool, asked terms) argument {
	if st == nil {
		return argument{}
	}
	phrases := st.phrases
	if r.plain {
		phrases = st.affirmed()
	}
	ranked := rank(phrases, func(p span) float64 {
		substance := float64(st.substance(p))
		inQuestion := min(float64(st.shared(p, asked))/substance, 1)
		if !supported {
			inQuestion = -inQuestion
		}
		merit := min(substance, 2) + 1.5*inQuestion - 0.05*float64(p.from)
		if st.holds(span{0, p.from}, contrasts) { // after "but" comes what sets the option apart
			merit++
		}
		return merit
	})
	named := 1
	if len(ranked) > 1 && !r.silent && st.substance(ranked[1]) > 1 && st.length(ranked[0])+st.length(ranked[1]) <= maxKeyWords {
		named = 2
	}
	a := argument{st, ranked[:named], ranked[named:min(named+2, len(ranked))]}
	for _, phrases := range [][]span{a.key, a.spare} {
		slices.SortFunc(phrases, func(p, q span) int { return p.from - q.from })
	}
	return a
}

var labRow = regexp.MustCompile(`^\d.*[/%]\S* [A-Z]`)

// clues returns the question's most telling phrases: those that the explanation opens
// with, or repeats for the right answer.
func (r *reading) clues(question []sentence) []string {
	var answer terms
	for i, a := range r.arguments {
		if a.statement != nil && r.candidates[i].Verdict == reasoning.Support {
			answer = termsOf(*a.sentence, r.opening)
		}
	}
	type clue struct {
		in *sentence
		span
	}
	var clues []clue
	for i := range question {
		s := &question[i]
		for _, p := range s.phrases(s.all(), nil) {
			// A lab value runs on into the next line's name: "9 mg/dL Glucose".
			if text := s.slice(p); !isDigit(text[0]) || !labRow.MatchString(text) {
				clues = append(clues, clue{s, p})
			}
		}
	}
	clues = rank(clues, func(c clue) float64 {
		return float64(min(c.in.substance(c.span), 2) + min(c.in.shared(c.span, answer), 3))
	})
	var texts []string
	for _, c := range clues[:min(len(clues), maxClues)] {
		texts = append(texts, r.phrase(c.in, c.span))
	}
	return texts
}

// phrase returns a span's text, without a capital that only began the sentence.
func (r *reading) phrase(s *sentence, p span) string {
	text, first := s.slice(p), s.words[p.from].lower
	if p.from > 0 || len(first) < 2 || !strings.HasPrefix(text[1:], first[1:]) {
		return text
	}
	// Among bare phrases a capital would mark the right option, even at the cost of a proper name.
	if r.plain || isAdjective(first) || strings.HasSuffix(first, "ing") ||
		strings.Contains(r.item.Question, " "+first) || strings.Contains(r.item.Reasoning, " "+first) {
		return first + text[len(first):]
	}
	return text
}

// rank returns the items by falling merit, and otherwise in their order.
func rank[T any](items []T, merit func(T) float64) []T {
	merits, order := make([]float64, len(items)), make([]int, len(items))
	for i, item := range items {
		merits[i], order[i] = merit(item), i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(merits[j], merits[i]) })
	ranked := make([]T, len(items))
	for to, from := range order {
		ranked[to] = items[from]
	}
	return ranked
}
