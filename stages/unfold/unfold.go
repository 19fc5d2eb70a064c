// Package unfold writes each pruned graph out as a trace to train on.
package unfold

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

//go:embed report.txt
var onReports string

// Kind is the unfold block.
var Kind = stage.MapperKind(stage.Spec{
	Name:    "unfold",
	Doc:     "Writes each pruned graph out as a tagged trace.",
	Version: 2,
}, func() stage.Mapper[teacher.Linked, Out] { return New() })

// Stage is one unfold block.
type Stage struct{ teacher.Settings }

// New returns a block with its defaults.
func New() *Stage {
	return &Stage{teacher.NewSettings(teacher.Lesson{Name: "unfold", Instructions: instructions, OnReports: onReports, GraphBytes: 150, ReplyTokens: 55})}
}

// Out is the column that unfold adds.
type Out struct {
	Trace string `json:"trace"`
}

type reply struct {
	Paragraphs []reasoning.Paragraph `json:"paragraphs"`
}

// Row unfolds one graph.
func (s *Stage) Row(ctx context.Context, row teacher.Linked) (Out, error) {
	g, candidates, err := row.Graph()
	if err != nil {
		return Out{}, err
	}
	if !g.OnePathEach() || len(g.Paths) != len(candidates) {
		return Out{}, stage.Reject("%d paths for %d options: unfold needs one for each, as prune leaves them", len(g.Paths), len(candidates))
	}
	return teacher.Ask(ctx, &s.Settings, teacher.Task[reply, Out]{
		Brief: func() teacher.Brief { return teacher.NewBrief(row.Item, candidates).WithPaths(g) },
		Rules: func() (reply, error) {
			paragraphs, ok := rules.Unfold(row.Item, candidates, g)
			if !ok {
				return reply{}, stage.Filter("nothing to reason from: the rules need an explanation or a description")
			}
			return reply{paragraphs}, nil
		},
		Accept: func(r reply) (Out, error) {
			trace, err := reasoning.Unfold(row.Item, g, r.Paragraphs)
			return Out{trace}, err
		},
	})
}

// Forecast estimates a row that an earlier stage has yet to finish.
func (s *Stage) Forecast(_ context.Context, row teacher.Linked) stage.Estimate {
	return teacher.Forecast[reply](&s.Settings, row.Item)
}
