// Package eval scores responses, and sums the scores up for each model.
package eval

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"

	"pathfinder/internal/bertscore"
	"pathfinder/internal/dataset"
	"pathfinder/internal/llm"
	"pathfinder/internal/stage"
	"pathfinder/internal/textscore"
	"pathfinder/reasoning"
)

// Kind is the eval block.
var Kind = stage.MapperKind(stage.Spec{
	Name:    "eval",
	Doc:     "Scores responses, and compares models with intervals, tests and their overlap with training.",
	Version: 5,
}, func() stage.Mapper[Answered, Scored] { return New() })

// Stage is an eval's settings.
type Stage struct {
	Input       stage.Input       `pf:"input,required" doc:"The responses: predict stages, or sources with a response column."`
	Rewards     reasoning.Weights `pf:"rewards" doc:"The weights of the scores in the reward."`
	Judge       *llm.Block        `pf:"judge" doc:"The llm block that counts each response's steps. It is never implied."`
	Exploration bool              `pf:"exploration" doc:"Whether the judge counts steps. If not, it only marks open answers."`
	OpenAnswers string            `pf:"open_answers" enum:"exact,judge" doc:"What decides whether an open answer is right."`
	By          []string          `pf:"by" doc:"Fields of meta to split the scores by, with at most 500 values each."`
	Average     []string          `pf:"average" doc:"Further numeric columns, or fields of meta, to average and compare, such as one that an exec stage adds."`
	Baseline    string            `pf:"baseline" doc:"The model that the others are compared with. By default, every pair is."`
	Seed        int               `pf:"seed" min:"0" doc:"Decides the bootstrap's resamples."`

	BERTScore bertscore.Settings `pf:"bertscore" doc:"How reports are scored."`

	reports   *bertscore.Scorer
	forecasts atomic.Int64
}

// New returns a block with its defaults.
func New() *Stage {
	return &Stage{Rewards: reasoning.DefaultWeights, Exploration: true, OpenAnswers: "exact", Seed: 42, BERTScore: bertscore.Defaults()}
}

// Answered is an item, its graph if it has one, and a model's response.
type Answered struct {
	reasoning.Item
	*reasoning.Graph
	Response string `json:"response"`
}

// Scored are the columns that eval adds. One that does not apply to a row is null.
type Scored struct {
	reasoning.Scores
	ScoredBy    string   `json:"scored_by"` // what decided the accuracy
	ExactMatch  *float64 `json:"exact_match"`
	TokenF1     *float64 `json:"token_f1"`
	RougeL      *float64 `json:"rouge_l"`
	TaggedSteps int      `json:"tagged_steps"`
	*Explored
	JudgeError *string `json:"judge_error"`
}

// The values of scored_by.
const (
	byOption     = "option"
	byExactMatch = "exact match"
	byJudge      = "judge"
	byBERTScore  = "bertscore"
)

// Check implements [stage.Checker].
func (s *Stage) Check() error {
	var mistakes []error
	switch {
	case s.Judge == nil && s.OpenAnswers == byJudge:
		mistakes = append(mistakes, stage.Invalid("open_answers", "This needs a judge, as in judge = llm.NAME."))
	case s.Judge != nil && s.Judge.IsRules():
		mistakes = append(mistakes, stage.Invalid("judge", "The built-in rules cannot judge. Name a model, or leave judge out to count by tags alone."))
	}
	for i, name := range s.Average {
		if slices.Contains(s.Average[:i], name) || slices.ContainsFunc(builtIn, func(m metric) bool { return m.Name == name }) {
			mistakes = append(mistakes, stage.Invalid("average", "%q is averaged already.", name))
		}
	}
	for i, name := range s.By {
		if slices.Contains(s.By[:i], name) {
			mistakes = append(mistakes, stage.Invalid("by", "%q comes twice.", name))
		}
	}
	return errors.Join(mistakes...)
}

// Prepare puts BERTScore's model and the judge's instructions in the cache key.
func (s *Stage) Prepare(ctx context.Context, env stage.Env) (_ stage.Facts, err error) {
	facts := stage.Facts{}
	if s.Judge != nil {
		facts["prompts"] = dataset.Hash([]string{stepsInstructions, answerInstructions}).String()
	}
	s.reports, err = s.BERTScore.Prepare(ctx, env, facts)
	return facts, err
}

// Open leaves BERTScore's model to the first report, since most inputs have none.
func (s *Stage) Open(context.Context) error { return nil }

// Close implements [stage.Opener].
func (s *Stage) Close() error { return s.reports.Close() }

// Concurrency is high even with no judge, as reports that wait together share a pass.
func (s *Stage) Concurrency() int {
	rows := max(32, runtime.GOMAXPROCS(0))
	if s.Judge != nil {
		return max(rows, s.Judge.Concurrency)
	}
	return rows
}

// Row scores one response. It never drops a row, which would flatter the model.
func (s *Stage) Row(ctx context.Context, a Answered) (out Scored, err error) {
	if err := reasoning.CheckSize(a.Item, a.Graph); err != nil {
		return out, fmt.Errorf("row %s cannot be scored: %w", a.ID, err)
	}
	out = s.byRule(a)
	if a.Kind == reasoning.Report {
		err = s.scoreReport(ctx, a, &out)
	} else if s.Judge != nil {
		err = s.judge(ctx, a, &out)
	}
	return out, err
}

// byRule gives the scores that need no model.
func (s *Stage) byRule(a Answered) Scored {
	scorer := reasoning.NewScorer(a.Item, a.Graph)
	out := Scored{Scores: scorer.Score(a.Response, s.Rewards), ScoredBy: byOption, TaggedSteps: scorer.TaggedSteps(a.Response)}
	if a.Kind == reasoning.Open {
		f1 := max(reasoning.TokenF1(out.Prediction, a.Answer), reasoning.TokenF1(out.Prediction, reasoning.ShortAnswer(a.Item, a.Graph)))
		out.ScoredBy, out.ExactMatch, out.TokenF1 = byExactMatch, new(out.Accuracy), &f1
	}
	if a.Kind == reasoning.Report {
		out.RougeL = new(textscore.RougeL(textscore.Tokenize(out.Prediction), textscore.Tokenize(a.Answer)))
	}
	return out
}

// setAccuracy replaces a row's accuracy, in its reward too.
func (s *Stage) setAccuracy(out *Scored, accuracy float64, by string) {
	out.SetAccuracy(accuracy, s.Rewards)
	out.ScoredBy = by
}
