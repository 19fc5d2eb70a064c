// Package extract lists the entities of each item: the nodes of its graph.
package extract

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

// Kind is the extract block.
var Kind = stage.MapperKind(stage.Spec{
	Name:    "extract",
	Doc:     "Lists the entities of each item, and candidate answers where it has no options.",
	Version: 2,
}, func() stage.Mapper[reasoning.Item, Out] { return New() })

// Stage is an extract block.
type Stage struct{ teacher.Settings }

// New returns a block with its defaults.
func New() *Stage {
	return &Stage{teacher.NewSettings(teacher.Lesson{Name: "extract", Instructions: instructions, OnReports: onReports, ReplyTokens: 55})}
}

// Out is the columns that extract adds.
type Out struct {
	Nodes      []reasoning.Node      `json:"nodes"`
	Candidates []reasoning.Candidate `json:"candidates"` // empty for an item with options
}

type reply struct {
	Nodes []reasoning.Entity `json:"nodes"`
}

// openReply has the hypotheses first, so that the nodes are written for them.
type openReply struct {
	Hypotheses []reasoning.Hypothesis `json:"hypotheses"`
	Nodes      []reasoning.Entity     `json:"nodes"`
}

// Row extracts one item.
func (s *Stage) Row(ctx context.Context, item reasoning.Item) (Out, error) {
	if err := item.Teachable(); err != nil {
		return Out{}, stage.Reject("%v", err)
	}
	if item.Kind != reasoning.Choice {
		return s.open(ctx, item)
	}
	candidates := item.Candidates()
	return teacher.Ask(ctx, &s.Settings, teacher.Task[reply, Out]{
		Brief: func() teacher.Brief { return teacher.NewBrief(item, candidates) },
		Rules: func() (reply, error) { return reply{rules.Extract(item, candidates)}, nil },
		Accept: func(r reply) (Out, error) {
			nodes, err := reasoning.NewNodes(r.Nodes, candidates)
			return Out{Nodes: nodes}, err
		},
	})
}

func (s *Stage) open(ctx context.Context, item reasoning.Item) (Out, error) {
	return teacher.Ask(ctx, &s.Settings, teacher.Task[openReply, Out]{
		Brief: func() teacher.Brief { return teacher.NewBrief(item, nil) },
		Rules: func() (openReply, error) {
			hypotheses := rules.Hypotheses(item)
			candidates, err := reasoning.NewCandidates(item, hypotheses)
			switch {
			case err != nil && item.Kind == reasoning.Report:
				return openReply{}, stage.Filter("nothing to reason from: the rules find nothing that the report plainly affirms or denies")
			case err != nil:
				return openReply{}, stage.Filter("the rules find no short answer in this item's long one")
			}
			return openReply{hypotheses, rules.Extract(item, candidates)}, nil
		},
		Accept: func(r openReply) (Out, error) {
			candidates, err := reasoning.NewCandidates(item, r.Hypotheses)
			if err != nil {
				return Out{}, err
			}
			nodes, err := reasoning.NewNodes(r.Nodes, candidates)
			return Out{nodes, candidates}, err
		},
	})
}

// Forecast estimates a row that an earlier stage has yet to finish.
func (s *Stage) Forecast(_ context.Context, item reasoning.Item) stage.Estimate {
	return teacher.Forecast[reply](&s.Settings, item)
}
