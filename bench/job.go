package main

import (
	"context"
	"os"
	"path/filepath"

	"pathfinder/internal/hub"
	"pathfinder/internal/model"
	"pathfinder/kernels"
	"pathfinder/reasoning"
)

// job is work with its inputs. Both sides are given the same one, the peer as JSON.
type job struct {
	work                    // whose Model is now a folder
	Rows         []row      `json:"rows"`
	Runs         int        `json:"runs"` // all the steps
	LoRA         model.LoRA `json:"lora"`
	Beta         float32    `json:"beta"`
	LearningRate float64    `json:"learning_rate"`

	dir    string // for its files
	config model.Config
}

// row is one question. Random weights have only its tokens.
type row struct {
	Prompt   []int32 `json:"prompt"`
	Reply    []int32 `json:"reply,omitempty"`
	Question string  `json:"question,omitempty"` // the user's turn
	Image    string  `json:"image,omitempty"`    // a file

	traced traced
}

// traced is a row as pf reads it.
type traced struct {
	reasoning.Item
	Trace string `json:"trace,omitempty"`
}

// prepare writes w's inputs in dir. GRPO has the paper's settings.
func prepare(ctx context.Context, w work, dir string, pf binary) (j job, err error) {
	j = job{work: w, Runs: w.Steps + 1, LoRA: model.LoRA{Rank: 64, Alpha: 128, Dropout: 0.05}, Beta: 0.04, LearningRate: 1e-5, dir: dir}
	if w.Model == "" {
		if j.config, err = model.ParseConfig(w.Config); err == nil {
			j.drawTokens()
		}
		return j, err
	}
	if j.Model, err = folder(ctx, w.Model); err != nil {
		return j, err
	}
	if j.config, err = model.ReadConfig(j.Model); err != nil || w.Kind == pipeline {
		return j, err
	}
	j.Rows = make([]row, w.Prompts)
	if w.Format != "" {
		if w.Kind == grpo { // new images for each step, so that no cache can help
			j.Rows = make([]row, w.Prompts*j.Runs)
		}
		if err := j.drawImages(); err != nil || w.Kind == preprocess {
			return j, err
		}
	}
	return j, j.writeQuestions(ctx, pf)
}

func folder(ctx context.Context, model string) (string, error) {
	if _, err := os.Stat(model); err == nil {
		return filepath.Abs(model)
	}
	snapshot, err := hub.Model(ctx, model, nil)
	return snapshot.Dir, err
}

func (j *job) drawTokens() {
	for seed := range j.Prompts {
		tokens := make([]int32, j.Prompt+j.Completion)
		for i := range tokens {
			tokens[i] = 1 + int32(kernels.Stream(seed).Key(i)%uint32(j.config.Vocabulary-1)) // the peer pads with 0
		}
		j.Rows = append(j.Rows, row{Prompt: tokens[:j.Prompt], Reply: tokens[j.Prompt:]})
	}
}
