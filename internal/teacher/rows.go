package teacher

import (
	"errors"

	"pathfinder/internal/stage"
	"pathfinder/reasoning"
)

// Extracted is a row that has been through extract.
type Extracted struct {
	reasoning.Item
	Nodes      []reasoning.Node       `json:"nodes"`
	Hypotheses *[]reasoning.Candidate `json:"candidates"` // of an item without options
}

// Candidates returns the options to reason about, or rejects a row on which no
// teacher could succeed, before anything is paid for.
func (row Extracted) Candidates() ([]reasoning.Candidate, error) {
	g := reasoning.Graph{Nodes: row.Nodes}
	if err := errors.Join(row.Teachable(), g.Check()); err != nil {
		return nil, stage.Reject("%v", err)
	}
	candidates := row.Item.Candidates()
	if row.Kind != reasoning.Choice && row.Hypotheses != nil {
		candidates = *row.Hypotheses
	}
	options := 0
	for _, node := range row.Nodes {
		if node.IsOption() {
			options++
		}
	}
	if options == 0 || options != len(candidates) || options == len(row.Nodes) {
		return nil, stage.Reject("%d nodes, %d of them options, do not fit %d options: run extract on this row", len(row.Nodes), options, len(candidates))
	}
	return candidates, nil
}

// Links are the columns that edges adds and prune replaces.
type Links struct {
	Edges []reasoning.Edge `json:"edges"`
	Paths []reasoning.Path `json:"paths"`
}

// LinksOf returns a graph's columns.
func LinksOf(g reasoning.Graph, err error) (Links, error) { return Links{g.Edges, g.Paths}, err }

// Linked is a row that has been through edges.
type Linked struct {
	Extracted
	Links
}

// Graph returns the row's graph and its options, or rejects the row.
func (row Linked) Graph() (*reasoning.Graph, []reasoning.Candidate, error) {
	candidates, err := row.Candidates()
	if err != nil {
		return nil, nil, err
	}
	g := &reasoning.Graph{Nodes: row.Nodes, Edges: row.Edges, Paths: row.Paths}
	if err := g.Check(); err != nil {
		return nil, nil, stage.Reject("%v", err)
	}
	return g, candidates, nil
}
