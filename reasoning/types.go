package reasoning

import (
	"cmp"
	"slices"
)

// TypeCounts tallies the types of nodes and the relations of edges over many
// graphs, as the paper's Figure 10 does. Its zero value is ready.
type TypeCounts struct{ nodes, edges tally }

// TypeCount is how often a type of node, or a relation, occurs.
type TypeCount struct {
	Type  string `json:"type"`
	Count int    `json:"count"`
}

// Add counts a graph. Its options are left out: they are ours, not the teacher's.
func (c *TypeCounts) Add(g *Graph) {
	for _, node := range g.Nodes {
		if !node.IsOption() {
			c.nodes.add(node.Type, 1)
		}
	}
	for _, edge := range g.Edges {
		c.edges.add(edge.Relation, 1)
	}
}

// Merge adds another's counts.
func (c *TypeCounts) Merge(other TypeCounts) {
	for name, n := range other.nodes {
		c.nodes.add(name, n)
	}
	for name, n := range other.edges {
		c.edges.add(name, n)
	}
}

// Nodes lists the types of nodes, commonest first.
func (c *TypeCounts) Nodes() []TypeCount { return c.nodes.ranked() }

// Edges lists the relations, commonest first.
func (c *TypeCounts) Edges() []TypeCount { return c.edges.ranked() }

type tally map[string]int

func (t *tally) add(name string, n int) {
	if *t == nil {
		*t = tally{}
	}
	(*t)[name] += n
}

func (t *tally) ranked() []TypeCount {
	counts := make([]TypeCount, 0, len(*t))
	for name, n := range *t {
		counts = append(counts, TypeCount{name, n})
	}
	slices.SortFunc(counts, func(a, b TypeCount) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Type, b.Type)) })
	return counts
}
