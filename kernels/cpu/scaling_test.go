//go:build slow

package cpu_test

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"pathfinder/internal/hub"
	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/sampler"
	"pathfinder/internal/train"
	"pathfinder/kernels"
	"pathfinder/kernels/cpu"
)

// BenchmarkScaling bounds the speed-up over one core that the cut of SmolLM2-135M's
// work allows on many. It needs one idle core, and ignores all that cores share:
// memory's bandwidth above all, which decoding reaches long before this bound.
func BenchmarkScaling(b *testing.B) {
	snapshot, err := hub.Model(b.Context(), "HuggingFaceTB/SmolLM2-135M-Instruct", nil)
	modeltest.Must(b, err)
	works := []struct {
		name string
		do   func(b *testing.B, m *model.Model, start func())
	}{
		{"sft", sft},
		{"grpo", grpo},
		{"decode-1", decoding(1, 256)},
		{"decode-16", decoding(16, 256)},
		{"decode-64", decoding(64, 64)},
		{"decode-1-after-2000", decoding(1, 2000)},
	}
	for _, work := range works {
		for _, cores := range []int{16, 64} {
			b.Run(fmt.Sprint(work.name, "/", cores), func(b *testing.B) {
				cut := cpu.NewCut(b, cores)
				work.do(b, modeltest.Plan(b, cut, model.Locate(snapshot.Dir), kernels.BF16), cut.Reset)
				report(b, cut)
			})
		}
	}
}

func report(b *testing.B, cut *cpu.Cut) {
	var total time.Duration
	for _, part := range cut.Sharing {
		total += part
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(cut.Alone)/float64(total), "×")
	names := slices.SortedFunc(maps.Keys(cut.Sharing), func(x, y string) int { return cmp.Compare(cut.Sharing[y], cut.Sharing[x]) })
	for _, name := range names[:6] {
		b.ReportMetric(100*float64(cut.Sharing[name])/float64(total), "%"+name)
	}
}

func tokens(seed, n int) []int32 {
	ids := make([]int32, n)
	for i := range ids {
		ids[i] = int32(kernels.Stream(seed).Key(i) % 40000)
	}
	return ids
}

// twoSteps leaves out the first, which touches its memory for the first time.
func twoSteps(m *model.Model, start func()) train.Job {
	return train.Job{
		Schedule: train.Schedule{MaxSteps: 2, BatchSize: 4, LearningRate: 1e-5, MaxGradNorm: 1},
		Model:    m, Load: (*model.Model).Load, Planned: func(train.Plan) {},
		Stepped: func(step, _ int, _ train.Metrics) error {
			if step == 1 {
				start()
			}
			return nil
		},
	}
}

func sft(b *testing.B, m *model.Model, start func()) {
	var examples []train.Example
	for seed := range 4 {
		examples = append(examples, train.Example{Prompt: model.Prompt{Tokens: tokens(seed, 1)}, Reply: tokens(seed, 511), Seed: uint64(seed)})
	}
	modeltest.Must(b, train.SFT(b.Context(), twoSteps(m, start), examples))
}

func grpo(b *testing.B, m *model.Model, start func()) {
	m.AddAdapter(model.LoRA{Rank: 64, Alpha: 128, Dropout: 0.05}, 0)
	judge := train.Each(func(tokens []int32) float64 { return float64(tokens[0]) })
	var questions []train.Question
	for seed := range 4 {
		questions = append(questions, train.Question{Prompt: model.Prompt{Tokens: tokens(seed, 256)}, Seed: uint64(seed), Judge: judge})
	}
	policy := train.Policy{
		Sampling:    sampler.Settings{Temperature: 1, TopP: 1, MaxTokens: 128},
		Generations: 4, Iterations: 1, Beta: 0.04, Epsilon: 0.2, EpsilonHigh: 0.2, LossType: "grpo",
	}
	modeltest.Must(b, train.GRPO(b.Context(), twoSteps(m, start), policy, questions))
}

// decoding starts at the first token.
func decoding(batch, prompt int) func(*testing.B, *model.Model, func()) {
	return func(b *testing.B, m *model.Model, start func()) {
		modeltest.Must(b, m.Load())
		var block kernels.Block
		s := sampler.New(m, &block, sampler.Settings{Temperature: 1, TopP: 1, MaxTokens: 24}, sampler.Capacity{Slots: batch, Group: 1, PromptTokens: prompt})
		modeltest.Must(b, block.Alloc(m.Backend))
		defer block.Free()
		requests := make([]sampler.Request, batch)
		for i := range requests {
			requests[i] = sampler.Request{Prompt: model.Prompt{Tokens: tokens(i, prompt)}, Streams: []kernels.Stream{kernels.Stream(i)}}
		}
		once := sync.OnceFunc(start)
		requests[0].Drawn = func(int32) { once() }
		_, err := s.Run(b.Context(), requests, nil)
		modeltest.Must(b, err)
	}
}
