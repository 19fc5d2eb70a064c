package layout

import (
	"encoding/json"
	"slices"

	"pathfinder/internal/dataset"
	"pathfinder/reasoning"
)

// Added is the columns of later stages, which a file may already have.
type Added struct {
	Nodes      []reasoning.Node      `json:"nodes"`
	Candidates []reasoning.Candidate `json:"candidates"`
	Edges      []reasoning.Edge      `json:"edges"`
	Paths      []reasoning.Path      `json:"paths"`
	Trace      string                `json:"trace"`
	Model      string                `json:"model"`
	Response   string                `json:"response"`
	Finish     string                `json:"finish"`
}

func (c *cells) added() *Added {
	if len(c.Kept) == 0 {
		return nil
	}
	a := &Added{
		Trace: c.text(c.at.added["trace"]), Finish: c.text(c.at.added["finish"]),
		Model: c.text(c.at.model), Response: c.text(c.at.response),
	}
	c.decode("nodes", &a.Nodes)
	c.decode("candidates", &a.Candidates)
	c.decode("edges", &a.Edges)
	c.decode("paths", &a.Paths)
	c.checkGraph(a)
	return a
}

func (c *cells) decode(column string, into any) {
	if v := structured(c.value(c.at.added[column])); v != nil {
		if err := json.Unmarshal(dataset.AppendJSON(nil, v), into); err != nil {
			c.fail("%s is not as pf writes it: %w", column, err)
		}
	}
}

// checkGraph holds a graph from elsewhere to what the stages take for granted.
func (c *cells) checkGraph(a *Added) {
	unknown := func(id int) bool { return id < 0 || id >= len(a.Nodes) }
	for i, n := range a.Nodes {
		if n.ID != i {
			c.fail("its nodes are not numbered in order from 0")
		}
	}
	if slices.ContainsFunc(a.Edges, func(e reasoning.Edge) bool { return unknown(e.From) || unknown(e.To) }) {
		c.fail("an edge names a node that it does not have")
	}
	if slices.ContainsFunc(a.Paths, func(p reasoning.Path) bool { return len(p.Nodes) == 0 || slices.ContainsFunc(p.Nodes, unknown) }) {
		c.fail("a path is empty, or names a node that it does not have")
	}
}
