package eval

import (
	"cmp"
	"context"
	_ "embed" // the prompts
	"errors"
	"fmt"
	"slices"
	"strings"

	"pathfinder/internal/dataset"
	"pathfinder/internal/llm"
	"pathfinder/internal/stage"
	"pathfinder/reasoning"
)

var (
	//go:embed steps.txt
	stepsInstructions string
	//go:embed answer.txt
	answerInstructions string
)

// Explored is the paper's Eq. 1, from a judge's count of the steps spent on each option.
type Explored struct {
	OptionSteps       []int   `json:"option_steps"`
	StepExploration   float64 `json:"step_exploration"`
	BranchExploration float64 `json:"branch_exploration"`
}

type stepsReply struct {
	Options []struct {
		Label string `json:"label"`
		Steps int    `json:"steps"`
	} `json:"options"`
}

type answerReply struct {
	Verdict string `json:"verdict" enum:"right,wrong,none"`
}

func (s *Stage) countsSteps(item reasoning.Item) bool { return s.Exploration && len(item.Options) > 0 }

func (s *Stage) marks(item reasoning.Item) bool {
	return s.OpenAnswers == byJudge && item.Kind == reasoning.Open
}

// judge asks what the row needs asked. If the judge fails for good, the row keeps
// the scores that it has without one.
func (s *Stage) judge(ctx context.Context, a Answered, out *Scored) (err error) {
	switch {
	case s.countsSteps(a.Item):
		out.Explored, err = s.countSteps(ctx, a)
	case s.marks(a.Item) && out.Accuracy == 0 && strings.TrimSpace(a.Response) != "":
		err = s.mark(ctx, a, out)
	}
	if dropped, ok := errors.AsType[*stage.Dropped](err); ok {
		out.JudgeError = &dropped.Reason
		return nil
	}
	return err
}

func (s *Stage) countSteps(ctx context.Context, a Answered) (*Explored, error) {
	if strings.TrimSpace(a.Response) == "" {
		return explored(make([]int, len(a.Options))), nil
	}
	return llm.Ask(ctx, s.Judge, stepsPrompt(a), func(r stepsReply) (*Explored, error) {
		steps := slices.Repeat([]int{-1}, len(a.Options))
		for _, counted := range r.Options {
			i := slices.IndexFunc(a.Options, func(o reasoning.Option) bool { return strings.EqualFold(o.Label, counted.Label) })
			switch {
			case i < 0 || steps[i] >= 0:
				return nil, fmt.Errorf("%q is not the label of an option, or comes twice", counted.Label)
			case counted.Steps < 0 || counted.Steps > len(a.Response):
				return nil, fmt.Errorf("the response cannot have %d steps on option %s", counted.Steps, counted.Label)
			}
			steps[i] = counted.Steps
		}
		if i := slices.Index(steps, -1); i >= 0 {
			return nil, fmt.Errorf("option %s has no count", a.Options[i].Label)
		}
		return explored(steps), nil
	})
}

func explored(steps []int) *Explored {
	e := &Explored{OptionSteps: steps}
	for _, n := range steps {
		e.StepExploration += float64(n)
		e.BranchExploration += float64(min(n, 1))
	}
	e.BranchExploration /= float64(len(steps))
	return e
}

// mark shows the judge the whole response only if the reader found no answer in it.
func (s *Stage) mark(ctx context.Context, a Answered, out *Scored) error {
	verdict, err := llm.Ask(ctx, s.Judge, answerPrompt(a.Item, cmp.Or(out.Prediction, a.Response)), func(r answerReply) (string, error) {
		if !slices.Contains([]string{"right", "wrong", "none"}, r.Verdict) {
			return "", fmt.Errorf("the verdict is right, wrong or none, not %q", r.Verdict)
		}
		return r.Verdict, nil
	})
	if err != nil {
		return err
	}
	out.Readable, out.ScoredBy = verdict != "none", byJudge
	if verdict == "right" {
		s.setAccuracy(out, 1, byJudge)
	}
	return nil
}

// stepsPrompt leaves out the right answer, so that the counts can be split by it.
func stepsPrompt(a Answered) llm.Prompt {
	const tokensPerOption = 12
	return llm.Prompt{
		Name: "steps", Instructions: stepsInstructions, ReplyTokens: tokensPerOption * len(a.Options),
		Input: encode(dataset.Object{{Name: "question", Value: a.Question}, {Name: "options", Value: a.Options}, {Name: "response", Value: a.Response}}),
	}
}

func answerPrompt(item reasoning.Item, answer string) llm.Prompt {
	return llm.Prompt{
		Name: "answer", Instructions: answerInstructions, ReplyTokens: 8,
		Input: encode(dataset.Object{{Name: "question", Value: item.Question}, {Name: "reference", Value: item.Answer}, {Name: "answer", Value: answer}}),
	}
}

func encode(o dataset.Object) string {
	text, _ := o.MarshalJSON() // it holds only strings
	return string(text)
}

// Forecast estimates the judging of a response that does not exist yet.
func (s *Stage) Forecast(_ context.Context, a Answered) stage.Estimate {
	const responseBytes, answerBytes = 2000, 100
	// A plan counts a request once, and these will differ from model to model.
	a.Response = fmt.Sprint(s.forecasts.Add(1))
	switch {
	case s.Judge == nil:
	case s.countsSteps(a.Item):
		return llm.Forecast[stepsReply](s.Judge, stepsPrompt(a), responseBytes)
	case s.marks(a.Item):
		return llm.Forecast[answerReply](s.Judge, answerPrompt(a.Item, a.Response), answerBytes)
	}
	return stage.Estimate{}
}
