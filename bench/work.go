package main

import (
	"encoding/json"
	"fmt"
	"slices"
)

// work is one thing to time. The peer is given the same, as JSON.
type work struct {
	Name   string `json:"name"`
	Kind   string `json:"kind"` // "sft", "grpo", "decode" or "preprocess"
	Device string `json:"device"`
	// Model is a Hub id or a folder. Without it, Config shapes random weights.
	Model  string          `json:"model,omitempty"`
	Config json.RawMessage `json:"config,omitempty"`

	Prompts     int `json:"prompts"` // in a step
	Generations int `json:"generations"`
	Prompt      int `json:"prompt"` // tokens
	Completion  int `json:"completion"`
	Steps       int `json:"steps"` // timed, after one that is not
	// AfterPrompts times decoding from its first token on, and rates it in steps of the whole batch.
	AfterPrompts bool `json:"after_prompts"`

	// Format, "JPEG" or "PNG", gives each question an image. Images are their files.
	Format string   `json:"-"`
	Images []string `json:"images,omitempty"`
	store  string
	// PeerRepeats has the peer run the tower for each sample in each pass, as TRL does, and not once for each image.
	PeerRepeats bool `json:"peer_repeats"`

	// PeerBatch is the sequences in one of the peer's backward passes. It halves if they do not fit.
	PeerBatch  int    `json:"peer_batch"`
	PeerDevice string `json:"peer_device,omitempty"` // if not Device

	Target target `json:"-"`
}

// target is the least that pf should reach. A zero asks for nothing.
type target struct{ SpeedUp, Rate float64 }

// The paper's settings for GRPO, on both sides.
const (
	rank, alpha, dropout = 64, 128, 0.05
	beta                 = 0.04
)

// timing is what one side measured.
type timing struct {
	Seconds []float64 `json:"seconds"` // for each timed step
	Tokens  int       `json:"tokens"`  // in a step; pixel values, in preprocessing
	Setup   string    `json:"setup"`
}

func (t timing) median() float64 { return slices.Sorted(slices.Values(t.Seconds))[len(t.Seconds)/2] }

// rate is the speed of t, in w.unit.
func (w work) rate(t timing) float64 {
	if w.Kind == "preprocess" {
		return float64(w.Prompts) / t.median()
	}
	if w.AfterPrompts {
		return float64(t.Tokens/w.Prompts) / t.median()
	}
	return float64(t.Tokens) / t.median()
}

func (w work) unit() string {
	if w.Kind == "preprocess" {
		return "images/s"
	}
	if w.AfterPrompts {
		return "steps/s"
	}
	return "tokens/s"
}

func (w work) String() string {
	if w.Kind == "preprocess" {
		return fmt.Sprintf("%s, %d %s files of %d×%d", w.Name, w.Prompts, w.Format, imageWidth, imageHeight)
	}
	if w.Kind == "grpo" {
		return fmt.Sprintf("%s, %d × %d samples, %d + %d tokens", w.Name, w.Prompts, w.Generations, w.Prompt, w.Completion)
	}
	return fmt.Sprintf("%s, %d × (%d + %d) tokens", w.Name, w.Prompts, w.Prompt, w.Completion)
}
