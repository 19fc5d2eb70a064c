package reasoning

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Route is a path as a teacher gives it. Its last hop leads to the option.
type Route struct {
	Option string `json:"option"`
	Hops   []Hop  `json:"steps"`
}

// Hop is a node, and the relation on the edge that leaves it.
type Hop struct {
	Node     int    `json:"node"`
	Relation string `json:"relation"`
}

// Connect makes a graph of nodes from NewNodes and the routes through them.
// Paths are in option order, and the verdicts are the candidates'.
func Connect(nodes []Node, candidates []Candidate, routes []Route) (Graph, error) {
	g := Graph{Nodes: nodes}
	options := slices.DeleteFunc(slices.Clone(nodes), func(n Node) bool { return !n.IsOption() })
	if len(options) != len(candidates) {
		return Graph{}, fmt.Errorf("there are %d option nodes for %d options", len(options), len(candidates))
	}
	var problems []error
	for i, c := range candidates {
		problem := fmt.Errorf("option %s needs a path with a node that is not an option", c.Label)
		before := len(g.Paths)
		for _, route := range routes {
			if !namesLabel(route.Option, c.Label) {
				continue
			}
			if hops, err := g.mend(route.Hops); err != nil {
				problem = fmt.Errorf("a path to option %s %w", c.Label, err)
			} else if len(hops) > 0 {
				g.addPath(c, hops, options[i].ID)
			}
		}
		if len(g.Paths) == before { // one sound path is enough
			problems = append(problems, problem)
		}
	}
	return g, errors.Join(problems...)
}

// namesLabel accepts "B", "b" and "option B".
func namesLabel(said, label string) bool {
	return strings.EqualFold(strings.TrimPrefix(strings.ToLower(oneLine(said)), "option "), label)
}

// mend leaves out options' nodes and cuts loops.
func (g *Graph) mend(hops []Hop) ([]Hop, error) {
	var mended []Hop
	for _, hop := range hops {
		at := g.position(hop.Node)
		if at < 0 {
			return nil, fmt.Errorf("uses node %d, which does not exist", hop.Node)
		}
		if earlier := slices.IndexFunc(mended, func(h Hop) bool { return h.Node == hop.Node }); earlier >= 0 {
			mended = mended[:earlier]
		}
		if !g.Nodes[at].IsOption() {
			mended = append(mended, hop)
		}
	}
	return mended, nil
}

func (g *Graph) addPath(c Candidate, hops []Hop, optionNode int) {
	path := Path{Option: c.Label, Verdict: c.Verdict}
	for _, hop := range hops {
		path.Nodes = append(path.Nodes, hop.Node)
	}
	path.Nodes = append(path.Nodes, optionNode)
	if slices.ContainsFunc(g.Paths, func(p Path) bool { return slices.Equal(p.Nodes, path.Nodes) }) {
		return
	}
	g.Paths = append(g.Paths, path)
	for i, hop := range hops {
		edge := Edge{hop.Node, path.Nodes[i+1], cmp.Or(tagName(hop.Relation), "lead_to")}
		if said := verdictOf(edge.Relation); edge.To == optionNode && said != "" && said != c.Verdict {
			edge.Relation = string(c.Verdict)
		}
		if g.Relation(edge.From, edge.To) == "" {
			g.Edges = append(g.Edges, edge)
		}
	}
}

// OnePathEach reports whether there is nothing to prune.
func (g *Graph) OnePathEach() bool { return len(g.Paths) == len(g.candidates()) }

// Keep returns the graph with one path for each option and only the edges that
// those use. Picks are indices of paths; an option with one path needs none.
func (g *Graph) Keep(picks []int) (Graph, error) {
	kept := Graph{Nodes: g.Nodes}
	used := map[[2]int]bool{}
	var problems []error
	for _, option := range g.candidates() {
		var all, picked []int
		for i, path := range g.Paths {
			if path.Option == option.Label {
				all = append(all, i)
				if slices.Contains(picks, i) {
					picked = append(picked, i)
				}
			}
		}
		if len(all) == 1 {
			picked = all
		}
		if len(picked) != 1 {
			problems = append(problems, fmt.Errorf("keep exactly one of the paths %v for option %s", all, option.Label))
			continue
		}
		path := g.Paths[picked[0]]
		kept.Paths = append(kept.Paths, path)
		for i := 1; i < len(path.Nodes); i++ {
			used[[2]int{path.Nodes[i-1], path.Nodes[i]}] = true
		}
	}
	kept.Edges = slices.DeleteFunc(slices.Clone(g.Edges), func(e Edge) bool { return !used[[2]int{e.From, e.To}] })
	return kept, errors.Join(problems...)
}
