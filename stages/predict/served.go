package predict

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"pathfinder/internal/dataset"
	"pathfinder/internal/llm"
	"pathfinder/internal/policy"
	"pathfinder/internal/stage"
	"pathfinder/reasoning"
)

// ServedKind is a predict block whose model is an llm block. It waits on a server,
// so it is a Mapper, and leaves the machine to the stages that compute.
var ServedKind = stage.MapperKind(stage.Spec{Name: Kind.Name, Doc: Kind.Doc, Version: 1},
	func() stage.Mapper[reasoning.Item, Out] { return &Served{} })

// Served is such a block. One for_each may mix it with local models, so it lets
// their settings pass.
type Served struct {
	Named
	Input       stage.Input `pf:"input,required"`
	Model       *llm.Block  `pf:"model,required"`
	Template    string      `pf:"prompt"`
	Temperature *float64    `pf:"temperature" min:"0" max:"2"`
	TopP        *float64    `pf:"top_p" above:"0" max:"1"`
	MaxTokens   *int        `pf:"max_tokens" min:"1"`
	Seed        *int        `pf:"seed" min:"0"`
	TopK        int         `pf:"top_k,nokey"`
	MinTokens   int         `pf:"min_tokens,nokey"`

	env     stage.Env
	prompt  *reasoning.Prompt
	failure sync.Once
}

// Check implements [stage.Checker].
func (s *Served) Check() error {
	if s.Model.IsRules() {
		return stage.Invalid("model", "The built-in rules only teach, and cannot answer questions.")
	}
	return (&policy.Policy{Template: s.Template}).Check()
}

// Prepare implements [stage.Preparer].
func (s *Served) Prepare(_ context.Context, env stage.Env) (_ stage.Facts, err error) {
	s.env = env
	if s.TopK > 0 || s.MinTokens > 0 {
		env.Logf("top_k and min_tokens are not sent to %s: the API has no such settings", s.Model.Model)
	}
	template := cmp.Or(s.Template, reasoning.DefaultPrompt)
	s.prompt, err = reasoning.ParsePrompt(template)
	return stage.Facts{"name": s.nameIn(env), "prompt": dataset.Hash(template).String()}, err
}

// Concurrency implements [stage.Mapper].
func (s *Served) Concurrency() int { return s.Model.Concurrency }

// Row asks one question. One that the server will not take gets an empty response,
// so that it counts as wrong and does not vanish from the score.
func (s *Served) Row(ctx context.Context, item reasoning.Item) (Out, error) {
	prompt, err := s.ask(item)
	if err != nil {
		return Out{}, err
	}
	out := Out{Model: s.nameIn(s.env), Prompt: prompt.Input, Finish: "stop"}
	text, cutOff, err := llm.Say(ctx, s.Model, prompt)
	if dropped, ok := errors.AsType[*stage.Dropped](err); ok {
		s.failure.Do(func() { s.env.Logf("%s is the first row left unanswered: %s", item.ID, dropped.Reason) })
		out.Finish = "failed"
		return out, nil
	}
	if out.Response = text; cutOff {
		out.Finish = "length"
	}
	return out, err
}

// Forecast implements [stage.Forecaster].
func (s *Served) Forecast(_ context.Context, item reasoning.Item) stage.Estimate {
	prompt, _ := s.ask(item) // the run will say what is wrong
	return llm.ForecastSay(s.Model, prompt)
}

func (s *Served) ask(item reasoning.Item) (llm.Prompt, error) {
	const tokensPerOption, leastOptions = 100, 4
	p := llm.Prompt{Images: item.Images, ReplyTokens: tokensPerOption * max(len(item.Options), leastOptions), Sampling: llm.Sampling{
		// Servers' own defaults differ, and models must be sampled alike.
		Temperature: cmp.Or(s.Temperature, s.Model.Temperature, new(policy.NewSampling().Temperature)),
		TopP:        s.TopP, Seed: s.Seed, MaxTokens: *cmp.Or(s.MaxTokens, &s.Model.MaxTokens),
	}}
	var err error
	if p.Input, err = s.prompt.Render(item); err != nil {
		err = fmt.Errorf("row %s: %w", item.ID, err)
	}
	return p, err
}
