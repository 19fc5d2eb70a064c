package train

import (
	"runtime"
	"slices"
	"testing"

	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/safetensors"
	"pathfinder/internal/sampler"
	"pathfinder/internal/weights"
	"pathfinder/kernels"
)

// wideConfig, with long enough prompts, gives every kernel many tasks with ragged edges.
const wideConfig = `{"model_type": "qwen3", "vocab_size": 1100, "hidden_size": 200, "intermediate_size": 328, "num_hidden_layers": 2,
	"num_attention_heads": 6, "num_key_value_heads": 2, "head_dim": 32, "attention_bias": true, "tie_word_embeddings": true, "rope_theta": 10000.0}`

func noise(_ string, shape []int) (safetensors.Tensor, bool) {
	values := make([]float32, shape[0]*slices.Concat(shape, []int{1})[1])
	for i := range values {
		values[i] = kernels.Stream(len(values)).Uniform(i) - 0.5
	}
	return safetensors.Tensor{DType: weights.FileType(kernels.F32), Shape: shape, Data: kernels.Cast[byte](values)}, true
}

func wideRun(t *testing.T, precision kernels.DType, threads int, seed kernels.Stream) *run {
	config, err := model.ParseConfig([]byte(wideConfig))
	modeltest.Must(t, err)
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(threads))
	r := &run{t: t, Job: Job{
		Schedule: Schedule{MaxSteps: 2, BatchSize: 2, LearningRate: 0.1, Decay: "constant", MaxGradNorm: 1, Seed: seed},
		Model:    model.New(modeltest.CPU(t), config, precision),
		Load:     func(m *model.Model) error { return m.LoadFrom(noise) },
		Planned:  func(Plan) {}, Stepped: func(int, int, Metrics) error { return nil },
	}}
	t.Cleanup(r.Model.Free)
	return r
}

func TestResultsAreTheSameOnAnyNumberOfThreads(t *testing.T) {
	var examples []Example
	var questions []Question
	var requests []sampler.Request
	for i, length := range []int{401, 70, 133} {
		tokens := make([]int32, length)
		for at := range tokens {
			tokens[at] = int32(kernels.Stream(i).Key(at) % 1100)
		}
		prompt := model.Prompt{Tokens: tokens}
		examples = append(examples, Example{Prompt: model.Prompt{Tokens: tokens[:9]}, Reply: tokens[9:], Seed: uint64(i)})
		questions = append(questions, Question{Prompt: prompt, Seed: uint64(i), Judge: Each(func(tokens []int32) float64 { return float64(tokens[0]) })})
		requests = append(requests, sampler.Request{Prompt: prompt, Streams: []kernels.Stream{1, 2, 3, 4, 5, 6, 7, 8, 9, 10}})
	}
	policy := smallPolicy()
	policy.Sampling = sampler.Settings{Temperature: 1.5, TopP: 0.9, TopK: 200, MaxTokens: 6}

	for name, result := range map[string]func(r *run) []float32{
		"sft": func(r *run) []float32 {
			modeltest.Must(r.t, SFT(r.t.Context(), r.Job, examples))
			return r.weights()
		},
		"grpo": func(r *run) []float32 {
			r.Model.AddAdapter(model.LoRA{Rank: 20, Alpha: 40, Dropout: 0.1}, r.AdapterSeed())
			modeltest.Must(r.t, GRPO(r.t.Context(), r.Job, policy, questions))
			return r.weights()
		},
		"sampling": func(r *run) (all []float32) {
			var block kernels.Block
			s := sampler.New(r.Model, &block, policy.Sampling, sampler.Capacity{Slots: 25, Group: 10, PromptTokens: 401})
			modeltest.Must(r.t, r.Load(r.Model))
			modeltest.Must(r.t, block.Alloc(r.Model.Backend))
			defer block.Free()
			samples, err := s.Run(r.t.Context(), requests, nil)
			modeltest.Must(r.t, err)
			for _, sample := range slices.Concat(samples...) {
				for i, token := range sample.Tokens {
					all = append(all, float32(token), sample.LogProbs[i])
				}
			}
			return all
		},
	} {
		// Rounding to BF16 hides most changes in the order of a sum, and F32 shows them.
		for _, precision := range []kernels.DType{kernels.BF16, kernels.F32} {
			t.Run(name+"/"+precision.String(), func(t *testing.T) {
				want := result(wideRun(t, precision, 1, 7))
				for _, threads := range []int{2, 3, 16, 64} {
					if !slices.Equal(result(wideRun(t, precision, threads, 7)), want) {
						t.Errorf("%d threads give another result than 1", threads)
					}
				}
				if name != "sampling" && slices.Equal(result(wideRun(t, precision, 1, 8)), want) {
					t.Error("the seed changes nothing")
				}
			})
		}
	}
}
