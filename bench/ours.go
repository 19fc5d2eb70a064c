package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"slices"
	"time"

	"pathfinder/internal/device"
	"pathfinder/internal/hub"
	"pathfinder/internal/model"
	"pathfinder/internal/safetensors"
	"pathfinder/internal/sampler"
	"pathfinder/internal/train"
	"pathfinder/internal/weights"
	"pathfinder/kernels"
)

// ours times w in bf16, through the same functions that the stages call.
func ours(ctx context.Context, w work) (t timing, err error) {
	if w.Kind == "preprocess" {
		return preprocess(ctx, w)
	}
	backend, err := device.Choice{Kind: w.Device}.Open()
	if err != nil {
		return t, err
	}
	defer backend.Close()
	watch := &stopwatch{Backend: backend}
	m, load, err := w.open(ctx, watch)
	if err != nil {
		return t, err
	}
	defer m.Free()
	t.Setup = backend.Device().Name
	job := train.Job{
		Schedule: train.Schedule{MaxSteps: w.Steps + 1, BatchSize: w.Prompts, LearningRate: 1e-5, MaxGradNorm: 1},
		Model:    m, Load: load, Planned: func(p train.Plan) { log.Printf("%v: memory: %v", w, p) },
		Stepped: func(step, _ int, m train.Metrics) error {
			if norm := m["grad_norm"]; math.IsNaN(norm) || math.IsInf(norm, 0) {
				return fmt.Errorf("the gradient of step %d is not finite", step) // so its update was skipped
			}
			if step > 1 {
				t.Seconds, t.Tokens = append(t.Seconds, m["step_time"]), int(m["num_tokens"])/step
			}
			return nil
		},
	}
	// With no stop ids, every sample runs to its full length.
	sampling := sampler.Settings{Temperature: 1, TopP: 1, MaxTokens: w.Completion}
	switch w.Kind {
	case "sft":
		err = train.SFT(ctx, job, rows(w, m, func(seed uint64, prompt, reply []int32) train.Example {
			return train.Example{Prompt: model.Prompt{Tokens: prompt}, Reply: reply, Seed: seed}
		}))
	case "grpo":
		m.AddAdapter(model.LoRA{Rank: rank, Alpha: alpha, Dropout: dropout}, 0)
		policy := train.Policy{Sampling: sampling, Generations: w.Generations, Iterations: 1, Beta: beta, Epsilon: 0.2, EpsilonHigh: 0.2, LossType: "grpo"}
		judge := train.Each(func(tokens []int32) float64 { return float64(tokens[len(tokens)-1] % 100) })
		questions := rows(w, m, func(seed uint64, prompt, _ []int32) train.Question {
			return train.Question{Prompt: model.Prompt{Tokens: prompt}, Seed: seed, Judge: judge}
		})
		if w.Images != nil {
			var free func()
			if questions, free, err = w.illustrate(ctx, m, questions); err != nil {
				return t, err
			}
			defer free()
		}
		err = train.GRPO(ctx, job, policy, questions)
	default:
		if err = load(m); err == nil {
			err = decode(ctx, w, m, sampling, watch, &t)
		}
	}
	return t, err
}

func (w work) open(ctx context.Context, backend kernels.Backend) (m *model.Model, load func(*model.Model) error, err error) {
	if w.Model == "" {
		c, err := model.ParseConfig(w.Config)
		if err != nil {
			return nil, nil, err
		}
		return model.New(backend, c, kernels.BF16), func(m *model.Model) error { return m.LoadFrom(randomWeights()) }, nil
	}
	dir, err := w.folder(ctx)
	if err != nil {
		return nil, nil, err
	}
	m, err = model.Open(backend, model.Locate(dir), kernels.BF16)
	return m, (*model.Model).Load, err
}

func (w work) folder(ctx context.Context) (string, error) {
	if _, err := os.Stat(w.Model); err == nil {
		return w.Model, nil
	}
	snapshot, err := hub.Model(ctx, w.Model, nil)
	return snapshot.Dir, err
}

// randomWeights cuts every matrix from one run of noise, and makes gains 1.
func randomWeights() weights.Source {
	noise := make([]uint16, 1_000_003) // a prime, so that its repeats do not line up in rows
	for i := range noise {
		noise[i] = kernels.Round(0.07 * (kernels.Stream(0).Uniform(i) - 0.5))
	}
	return func(_ string, shape []int) (safetensors.Tensor, bool) {
		values := slices.Repeat([]uint16{kernels.Round(1)}, shape[0])
		if len(shape) == 2 {
			if n := shape[0] * shape[1]; n > len(noise) {
				noise = slices.Repeat(noise, kernels.CeilDiv(n, len(noise)))
			}
			values = noise[:shape[0]*shape[1]]
		}
		return safetensors.Tensor{DType: "BF16", Shape: shape, Data: kernels.Cast[byte](values)}, true
	}
}

// rows makes a step's rows out of random tokens.
func rows[Row any](w work, m *model.Model, row func(seed uint64, prompt, reply []int32) Row) (all []Row) {
	for seed := range uint64(w.Prompts) {
		tokens := make([]int32, w.Prompt+w.Completion)
		for i := range tokens {
			tokens[i] = int32(kernels.Stream(seed).Key(i) % uint32(m.Vocabulary))
		}
		all = append(all, row(seed, tokens[:w.Prompt], tokens[w.Prompt:]))
	}
	return all
}

// stopwatch notes when a download first ends. A sampler's is of its first tokens.
type stopwatch struct {
	kernels.Backend
	first time.Time
}

func (s *stopwatch) Download(dst []byte, src kernels.Tensor) error {
	err := s.Backend.Download(dst, src)
	if s.first.IsZero() {
		s.first = time.Now()
	}
	return err
}

// decode times sampling. Every request has a slot from the start.
func decode(ctx context.Context, w work, m *model.Model, settings sampler.Settings, watch *stopwatch, t *timing) error {
	var block kernels.Block
	s := sampler.New(m, &block, settings, sampler.Capacity{Slots: w.Prompts, Group: 1, PromptTokens: w.Prompt})
	if err := block.Alloc(m.Backend); err != nil {
		return err
	}
	defer block.Free()
	defer s.Close()
	requests := rows(w, m, func(seed uint64, prompt, _ []int32) sampler.Request {
		return sampler.Request{Prompt: model.Prompt{Tokens: prompt}, Streams: []kernels.Stream{kernels.Stream(seed)}}
	})
	for step := range w.Steps + 1 {
		start, untimed := time.Now(), 0
		watch.first = time.Time{}
		samples, err := s.Run(ctx, requests, nil)
		if err != nil {
			return err
		}
		if w.AfterPrompts {
			start, untimed = watch.first, 1
		}
		if step > 0 {
			t.Seconds, t.Tokens = append(t.Seconds, time.Since(start).Seconds()), 0
			for _, sample := range slices.Concat(samples...) {
				t.Tokens += len(sample.Tokens) - untimed
			}
		}
	}
	return nil
}
