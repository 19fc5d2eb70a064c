package policy

import (
	"pathfinder/internal/sampler"
	"pathfinder/internal/stage"
)

// Sampling holds the settings of a stage that samples. None comes from a
// model's generation_config.json, which is often near greedy.
type Sampling struct {
	Temperature float64 `pf:"temperature" min:"0" max:"100" doc:"Divides the logits, in training too. In predict, 0 always takes the likeliest token."`
	TopP        float64 `pf:"top_p" above:"0" max:"1" doc:"Draws only from the likeliest tokens that hold this share."`
	TopK        int     `pf:"top_k" min:"0" doc:"Draws only from this many tokens; 0 is all."`
	MaxTokens   int     `pf:"max_tokens" min:"1" max:"1000000000" doc:"The most tokens in a response, if the model's context leaves that many."`
	MinTokens   int     `pf:"min_tokens" min:"0" doc:"Stop tokens are banned until a response has this many, in training's log-probabilities too."`
}

// NewSampling returns the defaults.
func NewSampling() Sampling { return Sampling{Temperature: 1, TopP: 1, MaxTokens: 2048} }

// LeastTemperature keeps scaled logits well inside F32's precision.
const LeastTemperature = 1e-3

// Check implements [stage.Checker].
func (s Sampling) Check() error {
	switch {
	case s.MinTokens > s.MaxTokens:
		return stage.Invalid("min_tokens", "It is %d, which is more than max_tokens, %d.", s.MinTokens, s.MaxTokens)
	case s.Temperature > 0 && s.Temperature < LeastTemperature:
		return stage.Invalid("temperature", "It must be 0, or at least %v.", LeastTemperature)
	}
	return nil
}

// For returns the sampler's settings for an opened policy.
func (s Sampling) For(p *Policy) sampler.Settings {
	return sampler.Settings{
		Temperature: float32(s.Temperature), TopP: float32(s.TopP), TopK: s.TopK,
		MinTokens: s.MinTokens, MaxTokens: s.MaxTokens, Stop: p.Tokenizer.StopIDs(),
	}
}
