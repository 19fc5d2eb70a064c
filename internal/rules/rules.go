// Package rules is the built-in teacher. It knows no medicine and invents no
// fact: it finds what an item's own English text says about each option, and
// its entities are spans of that text, at most with "no" or
// "signs of" before them. Its replies face the same checks as a
// model's.
package rules

import (
	"slices"
	"strings"

	"pathfinder/reasoning"
)

// Version enters the cache key. Raise it when an item gets another reply.
const Version = "5"

// Elsewhere is the relation that refutes an option of which the explanation says nothing.
const Elsewhere = "point_elsewhere"

// entityType is the type of every entity. Rules could only guess a type from
// where a phrase stands, and that would tell a paragraph's verdict in its first tag.
const entityType = "finding"

// Extract lists the question's clues and the phrases of each option's statement.
func Extract(item reasoning.Item, candidates []reasoning.Candidate) []reasoning.Entity {
	if seen := sight(item, candidates); seen != nil {
		return sightEntities(seen)
	}
	sentences := split(item.Question, reasoning.FromQuestion)
	r := read(item, candidates, sentences)
	recent.Add(item.ID, r)
	var entities []reasoning.Entity
	add := func(text, origin string) {
		entities = append(entities, reasoning.Entity{Text: text, Type: entityType, Origin: origin})
	}
	for _, clue := range r.clues(sentences) {
		add(clue, reasoning.FromQuestion)
	}
	question := strings.ToLower(item.Question)
	for _, a := range r.arguments {
		for _, p := range slices.Concat(a.key, a.spare) {
			if text := r.phrase(a.sentence, p); strings.Contains(question, strings.ToLower(text)) {
				add(text, reasoning.FromQuestion)
			} else {
				add(text, a.origin)
			}
		}
	}
	if _, err := reasoning.NewNodes(entities, candidates); err != nil && len(sentences) > 0 {
		last := sentences[len(sentences)-1] // "Which is true?" has no phrase, yet needs a graph
		add(last.slice(span{0, min(len(last.words), 2*maxPhrase)}), reasoning.FromQuestion)
	}
	return entities
}

// Edges leads to each option through the key phrases of its statement, and by a
// second path through its other phrases. The nodes may be another teacher's.
func Edges(item reasoning.Item, candidates []reasoning.Candidate, nodes []reasoning.Node) []reasoning.Route {
	if seen := sight(item, candidates); seen != nil {
		return sightRoutes(seen, candidates, &reasoning.Graph{Nodes: nodes})
	}
	l := link(item, candidates, &reasoning.Graph{Nodes: nodes})
	var routes []reasoning.Route
	for i, c := range candidates {
		a, relation := l.arguments[i], string(c.Verdict)
		key := l.nodesOf(a, a.key)
		if len(key) == 0 && c.Verdict == reasoning.Refute {
			relation = Elsewhere
		}
		if l.silent {
			key = slices.Insert(slices.DeleteFunc(key, func(id int) bool { return id == l.clue }), 0, l.clue)
		}
		routes = append(routes, route(c.Label, key, relation))
		if spare := l.nodesOf(a, a.spare); len(spare) > 0 {
			routes = append(routes, route(c.Label, spare, string(c.Verdict)))
		}
	}
	return routes
}

func route(option string, nodes []int, lastRelation string) reasoning.Route {
	r := reasoning.Route{Option: option}
	for _, id := range nodes {
		r.Hops = append(r.Hops, reasoning.Hop{Node: id, Relation: "lead_to"})
	}
	r.Hops[len(nodes)-1].Relation = lastRelation
	return r
}

// Prune picks each option's first path, since teachers give their best first.
func Prune(g *reasoning.Graph) []int {
	var picks []int
	for i, path := range g.Paths {
		if !slices.ContainsFunc(g.Paths[:i], func(p reasoning.Path) bool { return p.Option == path.Option }) {
			picks = append(picks, i)
		}
	}
	return picks
}

// linked is a reading, with its phrases looked up among a graph's nodes.
type linked struct {
	reading
	graph *reasoning.Graph
	find  func(text string) int
	clue  int // the node that an option is weighed against when nothing is said of it
}

func link(item reasoning.Item, candidates []reasoning.Candidate, g *reasoning.Graph) *linked {
	l := &linked{reading: *recall(item, candidates), graph: g, find: g.Finder()}
	l.clue = slices.IndexFunc(g.Nodes, func(n reasoning.Node) bool { return !n.IsOption() })
	// A statement whose phrases are no nodes leaves as little to say as none.
	l.silent = slices.ContainsFunc(l.arguments, func(a argument) bool { return len(l.nodesOf(a, a.key)) == 0 })
	return l
}

// node returns the entity that a phrase stands for, or -1.
func (l *linked) node(a argument, p span) int {
	if id := l.find(a.slice(p)); id >= 0 && !l.graph.Nodes[id].IsOption() {
		return id
	}
	return -1
}

func (l *linked) nodesOf(a argument, phrases []span) []int {
	var ids []int
	for _, p := range phrases {
		if id := l.node(a, p); id >= 0 && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}
