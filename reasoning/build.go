package reasoning

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// This file turns what a teacher says into a graph. It mends what code can
// mend; its errors are written for the teacher, who gets them back.

// Candidate is an option with its verdict. For an open item or a report it is a
// hypothesis that stands in for an option, and is never shown to the policy.
type Candidate struct {
	Label   string  `json:"label"`
	Text    string  `json:"text"`
	Verdict Verdict `json:"verdict"`
}

// Candidates returns a choice item's options with their verdicts.
func (item Item) Candidates() []Candidate {
	candidates := make([]Candidate, len(item.Options))
	for i, option := range item.Options {
		candidates[i] = Candidate{option.Label, option.Text, verdictIf(option.Label == item.Answer)}
	}
	return candidates
}

func verdictIf(supported bool) Verdict {
	if supported {
		return Support
	}
	return Refute
}

// Teachable says why no trace can be built for the item, or returns nil.
func (item Item) Teachable() error {
	switch {
	case item.Kind != Choice && item.Kind != Open && item.Kind != Report:
		return fmt.Errorf("graphs are built for choice, open and report items, not for kind %q", item.Kind)
	case strings.TrimSpace(item.Answer) == "", item.Kind != Choice && Fold(item.Answer) == "":
		return errors.New("the item has no answer to reason towards")
	case item.Kind == Choice && !slices.ContainsFunc(item.Options, func(o Option) bool { return o.Label == item.Answer }):
		return fmt.Errorf("the answer %q is not the label of an option", item.Answer)
	}
	return nil
}

// Hypothesis is a possible answer to an open item, or finding in a report, as a teacher gives it.
type Hypothesis struct {
	Text    string `json:"text"`
	Correct bool   `json:"correct"`
}

// maxCandidates keeps a trace short, and its labels letters.
const maxCandidates = 10

// NewCandidates labels an item's hypotheses, in a shuffle seeded by the question.
// An open item supports one, which is its answer if that is short; a report any number.
func NewCandidates(item Item, hypotheses []Hypothesis) ([]Candidate, error) {
	if item.Kind != Report {
		isCorrect := func(h Hypothesis) bool { return h.Correct }
		correct := []Hypothesis{{item.Answer, true}}
		if !IsShort(item.Answer) {
			correct = slices.DeleteFunc(slices.Clone(hypotheses), func(h Hypothesis) bool { return !h.Correct })
		}
		if len(correct) != 1 || Fold(correct[0].Text) == "" || !IsShort(correct[0].Text) {
			return nil, errors.New("exactly one hypothesis must be correct, and state the answer in a few words")
		}
		hypotheses = slices.Concat(correct, slices.DeleteFunc(slices.Clone(hypotheses), isCorrect))
	}
	var candidates []Candidate
	seen := map[string]bool{"": true}
	for _, h := range hypotheses {
		if id := identity(h.Text); !seen[id] && len(candidates) < maxCandidates {
			seen[id] = true
			candidates = append(candidates, Candidate{Text: oneLine(h.Text), Verdict: verdictIf(h.Correct)})
		}
	}
	if len(candidates) == 0 {
		return nil, errors.New("there is no hypothesis")
	}
	slices.SortFunc(candidates, func(a, b Candidate) int {
		x, y := sha256.Sum256([]byte(item.Question+a.Text)), sha256.Sum256([]byte(item.Question+b.Text))
		return bytes.Compare(x[:], y[:])
	})
	for i := range candidates {
		candidates[i].Label = string(rune('A' + i))
	}
	return candidates, nil
}

// Where an entity comes from.
const (
	FromQuestion  = "question"
	FromImage     = "image" // or its description
	FromReasoning = "reasoning"
)

// Entity is a node as a teacher gives it.
type Entity struct {
	Text   string `json:"text"`
	Type   string `json:"type"`
	Origin string `json:"origin" enum:"question,image,reasoning"`
}

// NewNodes numbers the entities, merges doubles, and adds a node for each
// candidate. Texts with the same words are doubles, as a mention of either
// would tie; an entity that doubles a candidate is that candidate.
func NewNodes(entities []Entity, candidates []Candidate) ([]Node, error) {
	seen := map[string]bool{"": true}
	for _, c := range candidates {
		seen[identity(c.Text)] = true
	}
	nodes := make([]Node, 0, len(entities)+len(candidates))
	for _, e := range entities {
		id := identity(e.Text)
		if seen[id] {
			continue
		}
		seen[id] = true
		origin := tagName(e.Origin)
		if origin != FromQuestion && origin != FromImage {
			origin = FromReasoning
		}
		nodes = append(nodes, Node{len(nodes), oneLine(e.Text), mentionTag(e.Type), origin})
	}
	if len(nodes) == 0 {
		return nil, errors.New("there is no entity besides the options")
	}
	for _, c := range candidates {
		nodes = append(nodes, Node{len(nodes), oneLine(c.Text), optionType, optionType})
	}
	return nodes, nil
}

func identity(text string) string { return strings.Join(newWordSet(text), " ") }

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// mentionTag returns a type in a form that a trace will read as a mention.
func mentionTag(nodeType string) string {
	name := tagName(nodeType)
	reserved := verdictOf(name) != "" || name == answerTag || name == reportTag || name == thinkTag || name == optionType
	if name == "" || reserved || len(name) > maxMarker/2 {
		return "fact"
	}
	return name
}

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

// Relation returns the relation on the edge between two nodes, or "" if there is none.
func (g *Graph) Relation(from, to int) string {
	for _, edge := range g.Edges {
		if edge.From == from && edge.To == to {
			return edge.Relation
		}
	}
	return ""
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
