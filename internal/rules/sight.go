package rules

import (
	"slices"
	"strings"

	"pathfinder/reasoning"
)

// The rules cannot see. Where all that an item gives is what someone saw, in a
// description or a report, each option is weighed against one observation from that.

// observation is something seen, and perhaps the finding that it bears on.
type observation struct {
	text, finding string
	absent        bool
}

// sight returns one observation for each candidate, or nil if the item is to be argued from its text.
func sight(item reasoning.Item, candidates []reasoning.Candidate) []string {
	var seen []observation
	switch {
	case item.Kind == reasoning.Report:
		seen = reported(item.Answer)
	case len(item.Images) > 0 && item.Reasoning == "":
		seen = described(item.Description)
	}
	// An observation in an option's very words would be that option's node.
	seen = slices.DeleteFunc(seen, func(o observation) bool {
		_, err := reasoning.NewNodes([]reasoning.Entity{{Text: o.text}}, candidates)
		return err != nil
	})
	if len(seen) == 0 {
		return nil
	}
	names, asked := namesOf(candidates), termsOf(split(item.Question, "")...)
	right := max(0, slices.IndexFunc(candidates, func(c reasoning.Candidate) bool { return c.Verdict == reasoning.Support }))
	seen = rank(seen, func(o observation) float64 {
		s := newSentence(o.text, "")
		return 4*names[right].in(&s).share + float64(min(s.shared(s.all(), asked), 3)) + 0.2*float64(min(s.substance(s.all()), 3))
	})
	texts := make([]string, len(candidates))
	for i, c := range candidates {
		at := slices.IndexFunc(seen, func(o observation) bool { return o.finding == c.Text && o.absent == (c.Verdict == reasoning.Refute) })
		if at < 0 && c.Verdict == reasoning.Refute {
			at = slices.IndexFunc(seen, func(o observation) bool {
				s := newSentence(o.text, "")
				return o.absent && names[i].in(&s).share >= minShare
			})
		}
		texts[i] = seen[max(at, 0)].text // the most telling, where nothing is said of the option
	}
	return texts
}

// described returns what a description denies, and the phrases of the rest.
func described(description string) (seen []observation) {
	for _, s := range readExplanation(description, reasoning.FromImage, nil) {
		affirmed, denied := s.denials()
		for _, p := range s.phrases(affirmed, nil) {
			seen = append(seen, observation{text: s.uncapitalised(p)})
		}
		seen = append(seen, denied...)
	}
	return seen
}

// denials cuts a sentence where it begins to deny things, and returns those. Each
// is worded "no X", since the word that denies it may stand several things back.
func (s *sentence) denials() (affirmed span, denied []observation) {
	cue := slices.IndexFunc(s.words, func(w word) bool { return deniers[w.lower] })
	if cue < 0 {
		return s.all(), nil
	}
	rest := span{cue + 1, cue + 1}
	if w := s.words[cue].lower; w != "no" && w != "without" && (rest.from == len(s.words) || s.words[rest.from].lower != "of" && s.words[rest.from].lower != "for") {
		return span{}, nil // "the tube is not seen": what is denied lies before, and may be no finding
	}
	for rest.to < len(s.words) && !strings.ContainsAny(s.gap(rest.to), ";:") && !denialEnds[s.words[rest.to].lower] {
		rest.to++
	}
	if s.holds(rest, changes) || s.holds(rest, hedges) { // "no change in the nodule"
		return span{0, cue}, nil
	}
	var skip []int
	for i := rest.from; i < rest.to; i++ {
		if w := s.words[i].lower; fillers[w] || deniers[w] || w == "findings" && i+1 < rest.to && s.words[i+1].lower == "of" {
			skip = append(skip, i)
		}
	}
	for _, p := range s.phrases(rest, skip) {
		for _, part := range s.alternatives(p) {
			if s.substance(part) > 0 && (part.len() > 1 || !isAdjective(s.words[part.from].lower)) {
				denied = append(denied, observation{"no " + s.slice(part), s.slice(part), true})
			}
		}
	}
	return span{0, cue}, denied
}

// alternatives undoes the joining of "pneumothorax or effusion", but not of "focal or diffuse opacity".
func (s *sentence) alternatives(p span) []span {
	if p.len() > 2 && (s.words[p.from+1].lower == "or" || s.words[p.from+1].lower == "and") && !isAdjective(s.words[p.from].lower) {
		return []span{{p.from, p.from + 1}, {p.from + 2, p.to}}
	}
	return []span{p}
}

// uncapitalised returns a span's text without a capital that only began the sentence. "CT" keeps its own.
func (s *sentence) uncapitalised(p span) string {
	text := s.slice(p)
	if p.from == 0 && len(text) > 1 && isLower(text[1]) {
		return strings.ToLower(text[:1]) + text[1:]
	}
	return text
}

func sightEntities(observations []string) (entities []reasoning.Entity) {
	for _, text := range observations {
		entities = append(entities, reasoning.Entity{Text: text, Type: entityType, Origin: reasoning.FromImage})
	}
	return entities
}

func sightRoutes(observations []string, candidates []reasoning.Candidate, g *reasoning.Graph) (routes []reasoning.Route) {
	find := g.Finder()
	for i, c := range candidates {
		node := find(observations[i])
		if node < 0 || g.Nodes[node].IsOption() { // the nodes are another teacher's
			node = slices.IndexFunc(g.Nodes, func(n reasoning.Node) bool { return !n.IsOption() })
		}
		routes = append(routes, route(c.Label, []int{node}, string(c.Verdict)))
	}
	return routes
}

// sightParagraph says what is seen before the verdict, in the same words whatever that is.
func sightParagraph(kind reasoning.Kind, c reasoning.Candidate, path []int) string {
	nodes, option := path[:len(path)-1], path[len(path)-1]
	return opening(kind, c, option, true) + "I note " + list(nodes) + ", so " + reasoning.Placeholder(option) + "."
}
