package main

import (
	"encoding/json"
	"fmt"
)

// The kinds of work.
const (
	sft        = "sft"
	grpo       = "grpo"
	decode     = "decode"
	preprocess = "preprocess"
	ask        = "ask"      // from the start of a process to its first token
	pipeline   = "pipeline" // pipelines/full.hcl
)

// work is one thing to time.
type work struct {
	Name   string `json:"name"`
	Kind   string `json:"kind"`
	Device string `json:"device"`
	AVX2   bool   `json:"-"` // holds both sides to it
	// Model is a Hub id or a folder. Without it, Config shapes random weights.
	Model  string          `json:"model,omitempty"`
	Config json.RawMessage `json:"config,omitempty"`

	Prompts     int `json:"prompts"` // in a step
	Generations int `json:"generations"`
	Prompt      int `json:"prompt"` // tokens
	Completion  int `json:"completion"`
	// Options are those of each question. With none, it is asked without pf's instructions.
	Options int `json:"-"`
	// Traces has the built-in teacher write the rows, which then have lengths of their own.
	Traces bool `json:"-"`
	// Format, "JPEG" or "PNG", gives each question an image.
	Format string `json:"-"`

	// Steps are timed after one that is not. With none, the first is timed.
	Steps int `json:"-"`
	// AfterPrompts times decoding from its first token on.
	AfterPrompts bool `json:"after_prompts"`
	Greedy       bool `json:"greedy"`

	Peers []peer `json:"-"`
	// These are targets, as is a peer's SpeedUp. A zero asks for nothing.
	LeastRate, MostSeconds, MostMemory float64 `json:"-"` // the last as a share of the peer's
}

func (w work) String() string {
	var size string
	switch {
	case w.Kind == pipeline:
		return w.Name
	case w.Kind == preprocess:
		size = fmt.Sprintf("%d %s files of %d×%d", w.Prompts, w.Format, imageWidth, imageHeight)
	case w.Kind == ask:
		size = fmt.Sprintf("%d tokens of prompt", w.Prompt)
	case w.Kind == grpo:
		size = fmt.Sprintf("%d × %d samples, %d + %d tokens", w.Prompts, w.Generations, w.Prompt, w.Completion)
	case w.Traces:
		size = fmt.Sprintf("%d in a step", w.Prompts)
	default:
		size = fmt.Sprintf("%d × (%d + %d) tokens", w.Prompts, w.Prompt, w.Completion)
	}
	return w.Name + ": " + size
}

// rate is the speed of t, if that says more than its time.
func (w work) rate(t timing) (rate float64, unit string) {
	switch {
	case w.Kind == preprocess:
		return float64(t.Sequences) / t.median(), "images/s"
	case w.Kind == decode && w.Device == "cuda":
		return float64(t.Tokens/w.Prompts) / t.median(), "steps/s"
	case w.AfterPrompts, w.Kind == sft:
		return float64(t.Tokens) / t.median(), "tokens/s"
	}
	return 0, ""
}
