package reasoning

import (
	"fmt"
	"slices"
)

// Node is an entity or an option. Its ID is its index in the graph.
type Node struct {
	ID     int    `json:"id"`
	Text   string `json:"text"`
	Type   string `json:"type"`
	Origin string `json:"origin"`
}

// optionType is the type and the origin of an option's node.
const optionType = "option"

// IsOption reports whether the node stands for an option or a candidate.
func (n Node) IsOption() bool { return n.Type == optionType }

// Edge is one inference from a node to the next.
type Edge struct {
	From     int    `json:"from"`
	To       int    `json:"to"`
	Relation string `json:"relation"`
}

// Verdict is what a path concludes about its option.
type Verdict string

// The verdicts. Support means "choose this", also in an EXCEPT question.
const (
	Support Verdict = "support"
	Refute  Verdict = "refute"
)

// Path is a chain of reasoning about one option.
type Path struct {
	Option  string  `json:"option"` // the option's label
	Verdict Verdict `json:"verdict"`
	Nodes   []int   `json:"nodes"` // ends in the option's own node
}

// Graph holds the reasoning about an item.
type Graph struct {
	Nodes []Node `json:"nodes"`
	Edges []Edge `json:"edges"`
	Paths []Path `json:"paths"`
}

// position returns the index of the node with an id, or -1. The two are equal
// in our graphs, but `pf score` takes anyone's.
func (g *Graph) position(id int) int {
	if id >= 0 && id < len(g.Nodes) && g.Nodes[id].ID == id {
		return id
	}
	return slices.IndexFunc(g.Nodes, func(n Node) bool { return n.ID == id })
}

// end returns the option that a path leads to.
func (g *Graph) end(p Path) Option {
	option := Option{Label: p.Option}
	if len(p.Nodes) > 0 {
		if at := g.position(p.Nodes[len(p.Nodes)-1]); at >= 0 {
			option.Text = g.Nodes[at].Text
		}
	}
	return option
}

// candidates returns the options that the paths lead to.
func (g *Graph) candidates() []Option {
	var options []Option
	for _, path := range g.Paths {
		if choices(options).withLabel(path.Option) == "" {
			options = append(options, g.end(path))
		}
	}
	return options
}

// ShortAnswer is what a trace should answer. Where an open item's answer is a
// paragraph, that is the graph's supported hypothesis.
func ShortAnswer(item Item, graph *Graph) string {
	if item.Kind == Open && graph != nil && !IsShort(item.Answer) {
		for _, path := range graph.Paths {
			if path.Verdict == Support {
				return graph.end(path).Text
			}
		}
	}
	return item.Answer
}

// Relation returns the relation on the edge between two nodes, or "" if there is none.
func (g *Graph) Relation(from, to int) string {
	for _, edge := range g.Edges {
		if edge.From == from && edge.To == to {
			return edge.Relation
		}
	}
	return ""
}

// Check finds the faults that a graph from a file may have, and ours never do.
func (g *Graph) Check() error {
	for i, node := range g.Nodes {
		if node.ID != i {
			return fmt.Errorf("node %d has the id %d: nodes are numbered from 0", i, node.ID)
		}
	}
	for _, path := range g.Paths {
		unknown := slices.ContainsFunc(path.Nodes, func(id int) bool { return g.position(id) < 0 })
		if unknown || len(path.Nodes) < 2 || !g.Nodes[path.Nodes[len(path.Nodes)-1]].IsOption() {
			return fmt.Errorf("the path %v does not lead through known nodes to option %s", path.Nodes, path.Option)
		}
	}
	return nil
}

// Finder returns a function that gives the id of the node that a text matches,
// as a mention would, or -1. The graph must pass Check.
func (g *Graph) Finder() func(text string) int {
	words := make([]wordSet, len(g.Nodes))
	for i, node := range g.Nodes {
		words[i] = newWordSet(node.Text)
	}
	return func(text string) int { return closest(text, words) }
}
