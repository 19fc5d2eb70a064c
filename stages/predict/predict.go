// Package predict has a model answer each question.
package predict

import (
	"cmp"
	"context"
	"errors"

	"pathfinder/internal/overlap"
	"pathfinder/internal/policy"
	"pathfinder/internal/sampler"
	"pathfinder/internal/stage"
	"pathfinder/reasoning"
)

// Kind is the predict block.
var Kind = stage.BatcherKind(stage.Spec{
	Name:    "predict",
	Doc:     "Has a model answer each question.",
	Version: 2,
}, func() stage.Batcher[reasoning.Item, Out] {
	return &Stage{Policy: policy.New(), Sampling: policy.NewSampling(), BatchSize: 64}
})

// Stage is one predict block.
type Stage struct {
	Input stage.Input `pf:"input,required" doc:"The questions."`
	Named
	policy.Policy
	policy.Sampling
	BatchSize int `pf:"batch_size,nokey" min:"1" max:"4096" doc:"The most responses drawn at once; fewer if memory is short. On the CPU it changes no result."`

	trainedOn *overlap.Index
}

// Named is the name that a model goes by in an eval.
type Named struct {
	Name string `pf:"name,nokey" doc:"What the model column says. By default the for_each key, or the block's label."`
}

func (n Named) nameIn(env stage.Env) string { return cmp.Or(n.Name, env.Name) }

// Out is the columns that predict adds.
type Out struct {
	Model    string `json:"model"`
	Prompt   string `json:"prompt"`
	Response string `json:"response"`
	Finish   string `json:"finish"` // "stop" or "length"
	overlap.Seen
}

// Check implements [stage.Checker].
func (s *Stage) Check() error { return errors.Join(s.Policy.Check(), s.Sampling.Check()) }

// Prepare adds to the policy's facts the name that the model column holds.
func (s *Stage) Prepare(ctx context.Context, env stage.Env) (stage.Facts, error) {
	facts, err := s.Policy.Prepare(ctx, env)
	if err != nil {
		return nil, err
	}
	facts["name"] = s.nameIn(env)
	return facts, nil
}

// Open implements [stage.Opener].
func (s *Stage) Open(ctx context.Context) (err error) {
	if err := s.Policy.Open(ctx); err != nil {
		return err
	}
	if s.trainedOn, err = overlap.Open(s.Dir); err != nil {
		return errors.Join(err, s.Close())
	}
	return nil
}

// Batch answers a shard. A question that the model cannot take gets an empty
// response, so that it counts as wrong and does not vanish from the score.
func (s *Stage) Batch(ctx context.Context, items []reasoning.Item, advance func(int)) ([]stage.Result[Out], error) {
	results := make([]stage.Result[Out], len(items))
	requests := make([]sampler.Request, len(items))
	for i, item := range items {
		prompt, err := s.Prompt(item)
		results[i].Row = Out{Model: s.nameIn(s.Env), Prompt: prompt.Text, Finish: "length", Seen: s.trainedOn.Find(item)}
		switch _, unfit := errors.AsType[*stage.Dropped](err); {
		case unfit:
			s.Env.Logf("%s is unanswered: %v", item.ID, err)
			advance(1)
		case err != nil:
			return nil, err
		default:
			requests[i] = s.Request(prompt)
		}
	}
	samples, err := s.Draw(ctx, s.Sampling, s.BatchSize, requests, func() { advance(1) })
	for i, drawn := range samples {
		for _, sample := range drawn {
			if results[i].Row.Response = s.Tokenizer.Decode(sample.Tokens); sample.Stopped {
				results[i].Row.Finish = "stop"
			}
		}
	}
	return results, err
}
