package main

import (
	"context"
	"log"
	"slices"
	"time"

	"pathfinder/internal/device"
	"pathfinder/internal/model"
	"pathfinder/internal/safetensors"
	"pathfinder/internal/sampler"
	"pathfinder/internal/train"
	"pathfinder/internal/weights"
	"pathfinder/kernels"
)

// engine times j in this process, in bf16, through the same functions that the stages call.
func engine(ctx context.Context, j job) (t timing, err error) {
	backend, err := device.Choice{Kind: j.Device}.Open()
	if err != nil {
		return t, err
	}
	defer backend.Close()
	watch := &stopwatch{Backend: backend}
	m, load, err := j.open(watch)
	if err != nil {
		return t, err
	}
	defer m.Free()
	t.Device, t.Through = backend.Device().Name, "the engine"
	training := train.Job{
		Schedule: train.Schedule{MaxSteps: j.Runs, BatchSize: j.Prompts, LearningRate: j.LearningRate, MaxGradNorm: 1},
		Model:    m, Load: load, Planned: func(p train.Plan) { log.Printf("%v: memory: %v", j.work, p) },
		Stepped: func(_, _ int, m train.Metrics) error {
			if m == nil {
				return nil
			}
			return t.addStep(j, func(name string) float64 { return m[name] })
		},
	}
	prompts := make([]model.Prompt, len(j.Rows))
	for i, r := range j.Rows {
		prompts[i].Tokens = r.Prompt
	}
	if j.Format != "" {
		free, err := j.illustrate(m, prompts)
		if err != nil {
			return t, err
		}
		defer free()
	}
	switch j.Kind {
	case sft:
		examples := make([]train.Example, len(prompts))
		for i, prompt := range prompts {
			examples[i] = train.Example{Prompt: prompt, Reply: j.Rows[i].Reply, Seed: uint64(i)}
		}
		err = train.SFT(ctx, training, examples)
	case grpo:
		m.AddAdapter(j.LoRA, 0)
		policy := train.Policy{Sampling: j.sampling(), Generations: j.Generations, Iterations: 1, Beta: j.Beta, Epsilon: 0.2, EpsilonHigh: 0.2, LossType: "grpo"}
		judge := train.Each(func(tokens []int32) float64 { return float64(tokens[len(tokens)-1] % 100) })
		questions := make([]train.Question, len(prompts))
		for i, prompt := range prompts {
			questions[i] = train.Question{Prompt: prompt, Seed: uint64(i), Judge: judge}
		}
		err = train.GRPO(ctx, training, policy, questions)
	default:
		if err = load(m); err == nil {
			err = j.draw(ctx, m, prompts, watch, &t)
		}
		return t, err
	}
	for _, p := range m.Trainable() {
		t.Trained += p.Value.Len()
	}
	return t, err
}

// sampling has no stop ids, so every sample runs to its full length.
func (j job) sampling() sampler.Settings {
	if j.Greedy {
		return sampler.Settings{TopP: 1, MaxTokens: j.Completion}
	}
	return sampler.Settings{Temperature: 1, TopP: 1, MaxTokens: j.Completion}
}

func (j job) open(backend kernels.Backend) (m *model.Model, load func(*model.Model) error, err error) {
	if j.Model == "" {
		return model.New(backend, j.config, kernels.BF16), func(m *model.Model) error { return m.LoadFrom(randomWeights()) }, nil
	}
	m, err = model.Open(backend, model.Locate(j.Model), kernels.BF16)
	return m, (*model.Model).Load, err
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

// draw times sampling. Every request has a slot from the start.
func (j job) draw(ctx context.Context, m *model.Model, prompts []model.Prompt, watch *stopwatch, t *timing) error {
	var block kernels.Block
	s := sampler.New(m, &block, j.sampling(), sampler.Capacity{Slots: j.Prompts, Group: 1, PromptTokens: j.Prompt})
	if err := block.Alloc(m.Backend); err != nil {
		return err
	}
	defer block.Free()
	defer s.Close()
	requests := make([]sampler.Request, len(prompts))
	for i, prompt := range prompts {
		requests[i] = sampler.Request{Prompt: prompt, Streams: []kernels.Stream{kernels.Stream(i)}}
	}
	for range j.Runs {
		start, untimed := time.Now(), 0
		watch.first = time.Time{}
		groups, err := s.Run(ctx, requests, nil)
		if err != nil {
			return err
		}
		if j.AfterPrompts {
			start, untimed = watch.first, 1
		}
		t.Seconds = append(t.Seconds, time.Since(start).Seconds())
		t.Tokens, t.Sequences, t.Greedy = 0, len(groups), nil
		for _, sample := range slices.Concat(groups...) {
			if t.Tokens += len(sample.Tokens) - untimed; j.Greedy {
				t.Greedy = append(t.Greedy, sample.Tokens)
			}
		}
	}
	return nil
}
