package report

import (
	"context"
	"slices"
	"unique"

	"pathfinder/internal/dataset"
	"pathfinder/internal/review"
	"pathfinder/reasoning"
)

// Census describes all of a stage's graphs and traces.
type Census struct {
	NodeTypes  Commonest   `json:"node_types"`
	EdgeTypes  Commonest   `json:"edge_types"`
	PathNodes  map[int]int `json:"path_nodes"`  // paths by their nodes, the option included
	TraceWords map[int]int `json:"trace_words"` // traces by their words

	Entries []Entry `json:"-"` // for the rows that have a trace or a response
	types   reasoning.TypeCounts
}

// Commonest is the ten commonest types, and the count of all.
type Commonest struct {
	Types []reasoning.TypeCount `json:"types"`
	Total int                   `json:"total"`
}

func commonest(ranked []reasoning.TypeCount) Commonest {
	c := Commonest{Types: ranked[:min(len(ranked), 10)]}
	for _, t := range ranked {
		c.Total += t.Count
	}
	return c
}

// Entry is the little that sampling and tallying need of a row.
type Entry struct {
	Ref
	Subject  review.Subject
	Question uint64 // the same for each model's response to one question
	Options  int
	Graded   bool // it gives an answer, which is plainly right or wrong
	Right    bool
	Judged   bool
	Steps    float32 // the judge's StepExploration and BranchExploration
	Branches float32
}

type counted struct {
	Shown
	Nodes *[]struct {
		Type string `json:"type"`
	} `json:"nodes"`
	Edges *[]struct {
		Relation string `json:"relation"`
	} `json:"edges"`
	Paths *[]struct {
		Nodes []int `json:"nodes"`
	} `json:"paths"`
	Readable *bool    `json:"readable"`
	Steps    *float64 `json:"step_exploration"`
	Branches *float64 `json:"branch_exploration"`
}

// Census reads every row once.
func (r *Reader) Census(ctx context.Context, s *Stage) (*Census, error) {
	if !slices.ContainsFunc([]string{"nodes", "edges", "paths", "trace", "response"}, s.hasColumn) {
		return merged(nil, 0), nil // so that a run which only reads a large file does not read it twice
	}
	return Remember(&r.memo, "census "+s.Address, dataset.Hash(s.manifest.Shards).String(), func() (*Census, error) {
		parts, err := RememberShards(ctx, &r.memo, "census", s, func(shard int) (*Census, error) { return censusOf(ctx, s, shard) })
		if err != nil {
			return nil, err
		}
		return merged(parts, s.Rows), nil
	})
}

func merged(parts []*Census, rows int) *Census {
	c := newCensus(rows)
	for _, part := range parts {
		c.merge(part)
	}
	c.NodeTypes, c.EdgeTypes = commonest(c.types.Nodes()), commonest(c.types.Edges())
	return c
}

func newCensus(rows int) *Census {
	return &Census{PathNodes: map[int]int{}, TraceWords: map[int]int{}, Entries: make([]Entry, 0, rows)}
}

func censusOf(ctx context.Context, s *Stage, shard int) (*Census, error) {
	rows, err := ReadShard[counted](ctx, s, shard)
	c := newCensus(len(rows))
	var scratch reasoning.Graph
	for i, row := range rows {
		if text := row.Text(); text != "" {
			c.Entries = append(c.Entries, row.entry(Ref{shard, i}))
			c.TraceWords[countWords(text)]++
		}
		c.addGraph(row, &scratch)
	}
	return c, err
}

func (c *Census) merge(part *Census) {
	c.types.Merge(part.types)
	c.Entries = append(c.Entries, part.Entries...)
	for nodes, paths := range part.PathNodes {
		c.PathNodes[nodes] += paths
	}
	for words, traces := range part.TraceWords {
		c.TraceWords[words] += traces
	}
}

func (c *Census) addGraph(row counted, g *reasoning.Graph) {
	g.Nodes, g.Edges = g.Nodes[:0], g.Edges[:0]
	for _, n := range dataset.OrZero(row.Nodes) {
		g.Nodes = append(g.Nodes, reasoning.Node{Type: unique.Make(n.Type).Value()}) // a copy, or it would keep its shard in memory
	}
	for _, e := range dataset.OrZero(row.Edges) {
		g.Edges = append(g.Edges, reasoning.Edge{Relation: unique.Make(e.Relation).Value()})
	}
	c.types.Add(g)
	for _, p := range dataset.OrZero(row.Paths) {
		c.PathNodes[len(p.Nodes)]++
	}
}

func (row counted) entry(at Ref) Entry {
	asked := review.SubjectOf(dataset.OrZero(row.Question), dataset.OrZero(row.Options), dataset.OrZero(row.Images), "")
	return Entry{
		Ref: at, Subject: row.subject(), Question: leadingBits(asked), Options: len(dataset.OrZero(row.Options)),
		Graded: row.Accuracy != nil && dataset.OrZero(row.Readable) && dataset.OrZero(row.Kind) != reasoning.Report,
		Right:  dataset.OrZero(row.Accuracy) == 1,
		Judged: row.Steps != nil && row.Branches != nil,
		Steps:  float32(dataset.OrZero(row.Steps)), Branches: float32(dataset.OrZero(row.Branches)),
	}
}

func countWords(text string) (words int) {
	between := true
	for i := range len(text) {
		blank := text[i] <= ' '
		if between && !blank {
			words++
		}
		between = blank
	}
	return words
}
