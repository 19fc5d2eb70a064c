package reasoning

import "slices"

// graphIndex is a graph arranged for checking branches. Nodes go by position.
type graphIndex struct {
	nodes    []Node
	words    []wordSet
	isOption []bool
	edges    map[[2]int]bool
	options  []optionPaths
}

type optionPaths struct {
	node    int // -1 if the option has no path
	verdict Verdict
	paths   [][]int // less the option itself
}

func indexGraph(g *Graph, options []Option) *graphIndex {
	x := &graphIndex{
		nodes:    g.Nodes,
		words:    make([]wordSet, len(g.Nodes)),
		isOption: make([]bool, len(g.Nodes)),
		edges:    make(map[[2]int]bool, len(g.Edges)),
		options:  make([]optionPaths, len(options)),
	}
	for i, node := range g.Nodes {
		x.words[i], x.isOption[i] = newWordSet(node.Text), node.IsOption()
	}
	for _, edge := range g.Edges {
		x.edges[[2]int{g.position(edge.From), g.position(edge.To)}] = true
	}
	for i, option := range options {
		o := optionPaths{node: -1}
		for _, path := range g.Paths {
			if path.Option != option.Label || len(path.Nodes) == 0 {
				continue
			}
			nodes := make([]int, len(path.Nodes))
			for j, id := range path.Nodes {
				nodes[j] = g.position(id)
			}
			last := len(nodes) - 1
			o = optionPaths{nodes[last], path.Verdict, append(o.paths, nodes[:last])}
		}
		x.options[i] = o
	}
	return x
}

// check counts a branch's passing steps, and the share of its option's best path that they name.
func (x *graphIndex) check(b branch, why *findings) (passing int, covered float64) {
	option := x.options[b.option]
	var named, credited []int // distinct nodes: in any step so far, and in passing steps
	first := true
	for i, st := range b.steps {
		var inStep []int
		sound, advances := true, st.verdict != nil
		require := func(holds bool, otherwise fault, text string) {
			if !holds {
				sound = false
				why.fail(b.first+i, otherwise, text)
			}
		}
		for _, mention := range st.mentions {
			node := closest(mention.text, x.words)
			require(node >= 0, noSuchNode, mention.text)
			switch {
			case node < 0:
			case x.isOption[node]:
				continue
			case slices.Contains(named, node):
				inStep = append(inStep, node)
			default:
				require(first || x.linked(node, option.node) ||
					slices.ContainsFunc(named, func(earlier int) bool { return x.linked(node, earlier) }), unlinked, mention.text)
				named, inStep, advances = append(named, node), append(inStep, node), true
			}
			first = false
		}
		if st.verdict != nil {
			require(st.verdict.verdict == option.verdict, wrongVerdict, "")
			require(slices.ContainsFunc(named, func(node int) bool { return x.edges[[2]int{node, option.node}] }), groundless, "")
		}
		require(advances || !sound, nothingNew, "")
		if sound {
			passing++
			credited = append(credited, inStep...)
		}
	}
	for _, path := range option.paths {
		missing := slices.DeleteFunc(slices.Clone(path), func(node int) bool { return slices.Contains(credited, node) })
		covered = max(covered, float64(len(path)-len(missing))/float64(max(len(path), 1)))
	}
	return passing, covered
}

func (x *graphIndex) linked(a, b int) bool { return x.edges[[2]int{a, b}] || x.edges[[2]int{b, a}] }
