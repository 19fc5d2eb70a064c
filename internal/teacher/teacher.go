// Package teacher is what extract, edges, prune and unfold share: their
// settings, and one way to ask either teacher and check its reply.
package teacher

import (
	"context"
	"runtime"
	"strings"
	"text/template"

	"pathfinder/internal/llm"
	"pathfinder/internal/rules"
	"pathfinder/internal/stage"
)

// Settings are embedded in each teacher stage.
type Settings struct {
	Input   stage.Input `pf:"input,required" doc:"The stage, or stages, whose rows are read."`
	Teacher *llm.Block  `pf:"teacher,required" doc:"The llm block to ask. By default, the pipeline's only one."`
	Prompt  string      `pf:"prompt,nokey" doc:"A template for a model's instructions. {{.Default}} stands for the built-in ones."`
	stage.Tolerance

	lesson   Lesson
	template *template.Template // from Prepare on
}

// Lesson is what sets one teacher stage apart.
type Lesson struct {
	Name         string
	Instructions string
	OnReports    string // added to the instructions for a report

	// A plan assumes these for each option of an item.
	GraphBytes  int // that the brief spends on nodes or paths
	ReplyTokens int
}

// NewSettings returns a stage's defaults.
func NewSettings(lesson Lesson) Settings {
	return Settings{Prompt: "{{.Default}}", Tolerance: stage.NewTolerance(), lesson: lesson}
}

// Prepare puts in the cache key what tells the teacher how to reply.
func (s *Settings) Prepare(context.Context, stage.Env) (facts stage.Facts, err error) {
	if s.Teacher.IsRules() {
		return stage.Facts{"rules": rules.Version}, nil
	}
	s.template, err = parsePrompt(s.Prompt)
	return stage.Facts{
		"prompt": s.Prompt, "instructions": s.lesson.Instructions,
		"instructions.images": onImages, "instructions.report": s.lesson.OnReports,
	}, err
}

// Concurrency is the most rows at once.
func (s *Settings) Concurrency() int {
	if s.Teacher.IsRules() {
		return runtime.GOMAXPROCS(0)
	}
	return s.Teacher.Concurrency
}

// Task is one row's question to the teacher.
type Task[Reply, Out any] struct {
	Brief  func() Brief             // what a model is shown
	Rules  func() (Reply, error)    // what the rules reply
	Accept func(Reply) (Out, error) // the check that both must pass
}

// Ask has the stage's teacher do a task. Errors are as [stage.Mapper.Row] returns them.
func Ask[Reply, Out any](ctx context.Context, s *Settings, task Task[Reply, Out]) (Out, error) {
	var none Out
	if !s.Teacher.IsRules() {
		prompt, err := s.render(task.Brief())
		if err != nil {
			return none, err
		}
		return llm.Ask(ctx, s.Teacher, prompt, task.Accept)
	}
	reply, err := task.Rules()
	if err != nil {
		return none, err
	}
	out, err := task.Accept(reply)
	if err != nil {
		return none, stage.Reject("the rules cannot handle this item: %s", strings.ReplaceAll(err.Error(), "\n", "; "))
	}
	return out, nil
}
