// Package edges links each item's nodes into paths that lead to its options.
package edges

import (
	"context"
	_ "embed" // the prompt

	"pathfinder/internal/rules"
	"pathfinder/internal/stage"
	"pathfinder/internal/teacher"
	"pathfinder/reasoning"
)

//go:embed prompt.txt
var instructions string

// Kind is the edges block.
var Kind = stage.MapperKind(stage.Spec{
	Name:    "edges",
	Doc:     "Links the nodes into one or more paths to each option.",
	Version: 2,
}, func() stage.Mapper[teacher.Extracted, teacher.Links] { return New() })

// Stage is one edges block.
type Stage struct{ teacher.Settings }

// New returns a block with its defaults.
func New() *Stage {
	return &Stage{teacher.NewSettings(teacher.Lesson{Name: "edges", Instructions: instructions, GraphBytes: 330, ReplyTokens: 50})}
}

type reply struct {
	Paths []reasoning.Route `json:"paths"`
}

// Row links one item's nodes.
func (s *Stage) Row(ctx context.Context, row teacher.Extracted) (teacher.Links, error) {
	candidates, err := row.Candidates()
	if err != nil {
		return teacher.Links{}, err
	}
	return teacher.Ask(ctx, &s.Settings, teacher.Task[reply, teacher.Links]{
		Brief: func() teacher.Brief {
			brief := teacher.NewBrief(row.Item, candidates)
			brief.Nodes = row.Nodes
			return brief
		},
		Rules: func() (reply, error) { return reply{rules.Edges(row.Item, candidates, row.Nodes)}, nil },
		Accept: func(r reply) (teacher.Links, error) {
			return teacher.LinksOf(reasoning.Connect(row.Nodes, candidates, r.Paths))
		},
	})
}

// Forecast estimates a row that an earlier stage has yet to finish.
func (s *Stage) Forecast(_ context.Context, row teacher.Extracted) stage.Estimate {
	return teacher.Forecast[reply](&s.Settings, row.Item)
}
