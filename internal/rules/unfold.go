package rules

import (
	"slices"
	"strings"

	"pathfinder/reasoning"
)

// Unfold writes a paragraph for each path of a pruned graph. All of an item's
// paragraphs open alike, so that an opening does not tell its verdict. ok is
// false if there is nothing to reason from: only the question and its answer.
func Unfold(item reasoning.Item, candidates []reasoning.Candidate, g *reasoning.Graph) (paragraphs []reasoning.Paragraph, ok bool) {
	l, sighted := link(item, candidates, g), sight(item, candidates) != nil
	recent.Remove(item.ID) // no later stage reads it
	ok = sighted || slices.ContainsFunc(l.arguments, func(a argument) bool { return a.statement != nil }) ||
		slices.ContainsFunc(g.Nodes, func(n reasoning.Node) bool { return !n.IsOption() && n.Origin != reasoning.FromQuestion })
	for i, c := range candidates {
		switch at := slices.IndexFunc(g.Paths, func(p reasoning.Path) bool { return p.Option == c.Label }); {
		case at < 0:
		case sighted:
			paragraphs = append(paragraphs, reasoning.Paragraph{Option: c.Label, Text: sightParagraph(item.Kind, c, g.Paths[at].Nodes)})
		default:
			paragraphs = append(paragraphs, reasoning.Paragraph{Option: c.Label, Text: l.paragraph(c, l.arguments[i], g.Paths[at].Nodes)})
		}
	}
	return paragraphs, ok
}

func (l *linked) paragraph(c reasoning.Candidate, a argument, path []int) string {
	nodes, option := path[:len(path)-1], path[len(path)-1]
	verdict := ", so " + reasoning.Placeholder(option) + "."
	if l.graph.Relation(nodes[len(nodes)-1], option) == Elsewhere {
		return opening(l.item.Kind, c, option, false) + "given " + list(nodes) + ", the evidence points elsewhere" + verdict
	}
	lead, rest := "", nodes
	if l.silent && nodes[0] == l.clue {
		lead, rest = "given "+list(nodes[:1])+", ", nodes[1:]
	}
	quotable := slices.DeleteFunc(l.nodesOf(a, a.key), func(id int) bool { return lead != "" && id == l.clue })
	if l.plain || a.statement == nil || !slices.Equal(rest, quotable) {
		return opening(l.item.Kind, c, option, true) + "think of " + list(nodes) + ", which " + l.fit(c) + verdict
	}
	return opening(l.item.Kind, c, option, false) + lead + "recall: " + l.quote(a, rest) + "; that " + l.fit(c) + verdict
}

// opening names the option by its label, which helps a small model keep its
// place, and by its text where nothing after it will.
func opening(kind reasoning.Kind, c reasoning.Candidate, node int, withText bool) string {
	text := reasoning.Placeholder(node) // out of turn, so it is filled with plain text
	switch {
	case kind != reasoning.Choice:
		return "For " + text + ", "
	case withText && len(strings.Fields(c.Text)) <= maxPhrase:
		return "For " + c.Label + " (" + text + "), "
	}
	return "For " + c.Label + ", "
}

func (l *linked) fit(c reasoning.Candidate) string {
	switch supported := c.Verdict == reasoning.Support; {
	case l.exception && supported:
		return "makes it the exception"
	case l.exception:
		return "makes it no exception"
	case supported:
		return "fits"
	}
	return "does not fit"
}

func list(nodes []int) string {
	placeholders := make([]string, len(nodes))
	for i, id := range nodes {
		placeholders[i] = reasoning.Placeholder(id)
	}
	return strings.Join(placeholders, " and ")
}

// quote returns the statement's excerpt, with placeholders for the nodes.
func (l *linked) quote(a argument, nodes []int) string {
	var text strings.Builder
	at := a.words[a.excerpt.from].start
	for _, p := range a.key {
		if len(nodes) > 0 && l.node(a, p) == nodes[0] {
			text.WriteString(a.text[at:a.words[p.from].start] + reasoning.Placeholder(nodes[0]))
			at, nodes = a.words[p.to-1].end, nodes[1:]
		}
	}
	quoted := text.String() + a.text[at:a.words[a.excerpt.to-1].end]
	for _, pair := range [][2]string{{"“", "”"}, {"(", ")"}} {
		if strings.Count(quoted, pair[0]) > strings.Count(quoted, pair[1]) {
			quoted += pair[1]
		}
	}
	return quoted
}
