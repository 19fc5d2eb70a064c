// Package prune keeps one coherent path for each option.
package prune

import (
	"context"
	_ "embed" // the prompt

	"pathfinder/internal/rules"
	"pathfinder/internal/stage"
	"pathfinder/internal/teacher"
)

//go:embed prompt.txt
var instructions string

// Kind is the prune block.
var Kind = stage.MapperKind(stage.Spec{
	Name:    "prune",
	Doc:     "Keeps one coherent path for each option.",
	Version: 2,
}, func() stage.Mapper[teacher.Linked, teacher.Links] { return New() })

// Stage is one prune block.
type Stage struct{ teacher.Settings }

// New returns a block with its defaults.
func New() *Stage {
	return &Stage{teacher.NewSettings(teacher.Lesson{Name: "prune", Instructions: instructions, GraphBytes: 230, ReplyTokens: 3})}
}

type reply struct {
	Keep []int `json:"keep"`
}

// Row prunes one graph.
func (s *Stage) Row(ctx context.Context, row teacher.Linked) (teacher.Links, error) {
	g, candidates, err := row.Graph()
	if err != nil {
		return teacher.Links{}, err
	}
	if g.OnePathEach() {
		return teacher.LinksOf(g.Keep(nil)) // nothing to choose, so nothing to pay for
	}
	return teacher.Ask(ctx, &s.Settings, teacher.Task[reply, teacher.Links]{
		Brief:  func() teacher.Brief { return teacher.NewBrief(row.Item, candidates).WithPaths(g) },
		Rules:  func() (reply, error) { return reply{rules.Prune(g)}, nil },
		Accept: func(r reply) (teacher.Links, error) { return teacher.LinksOf(g.Keep(r.Keep)) },
	})
}

// Forecast estimates a row that an earlier stage has yet to finish.
func (s *Stage) Forecast(_ context.Context, row teacher.Linked) stage.Estimate {
	return teacher.Forecast[reply](&s.Settings, row.Item)
}
