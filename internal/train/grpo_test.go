package train

import (
	"math"
	"slices"
	"strings"
	"testing"

	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/sampler"
	"pathfinder/kernels"
)

var smallLoRA = model.LoRA{Rank: 8, Alpha: 16}

func qwen(t *testing.T, lora ...model.LoRA) (*modeltest.Fixture, *run) {
	f := modeltest.Read(t, "qwen2")
	return f, newRun(t, modeltest.CPU(t), f.Base(), kernels.F32, lora...)
}

// flipped negates the advantages.
type flipped struct{ kernels.Backend }

func (f flipped) Advantages(dst, rewards kernels.Tensor, scaling kernels.Scaling) {
	f.Backend.Advantages(dst, rewards, scaling)
	values, _ := kernels.ReadFloats(f, dst)
	for i := range values {
		values[i] = -values[i]
	}
	kernels.WriteFloats(f, dst, values)
}

func TestRewardClimbsUnlessTheAdvantageIsFlipped(t *testing.T) {
	f := modeltest.Read(t, "qwen2")
	gain := func(backend kernels.Backend, precision kernels.DType) float64 {
		r := newRun(t, backend, f.Base(), precision, model.LoRA{Rank: 8, Alpha: 16, Dropout: 0.05})
		r.MaxSteps, r.LearningRate = 120, 5e-3
		rewards := r.grpo(f, smallPolicy(), lowShare).metric("reward")
		first, _ := kernels.MeanAndSpread(rewards[:5])
		last, _ := kernels.MeanAndSpread(rewards[len(rewards)-5:])
		t.Logf("%v: reward %.2f → %.2f", precision, first, last)
		return last - first
	}
	for _, precision := range []kernels.DType{kernels.F32, kernels.BF16} {
		if got := gain(modeltest.CPU(t), precision); got < 0.3 {
			t.Errorf("%v: the reward rose by only %.2f", precision, got)
		}
	}
	if got := gain(flipped{modeltest.CPU(t)}, kernels.F32); got > -0.1 {
		t.Errorf("with the sign flipped, the reward changed by %.2f", got)
	}
}

func TestEachRolloutHasItsOwnStream(t *testing.T) {
	f, r := qwen(t, smallLoRA)
	r.MaxSteps = 2
	var seen [][]int32
	r.grpo(f, smallPolicy(), func(tokens []int32) float64 {
		if slices.ContainsFunc(seen, func(other []int32) bool { return slices.Equal(other, tokens) }) {
			t.Errorf("%v was sampled twice", tokens)
		}
		seen = append(seen, tokens)
		return 0
	})
	if len(seen) != 2*3*4 {
		t.Errorf("%d samples were rewarded", len(seen))
	}
}

func TestTiedRewardsTeachNothing(t *testing.T) {
	for _, beta := range []float32{0, 0.04} {
		f, r := qwen(t, smallLoRA)
		p := smallPolicy()
		p.Beta, p.Generations = beta, 7
		r.grpo(f, p, func([]int32) float64 { return 0.35 })
		if m := r.steps[0]; m["grad_norm"] != 0 || m["loss"] != 0 || m["frac_reward_zero_std"] != 1 {
			t.Errorf("beta %v: %v", beta, m)
		}
	}
}

func TestAWildKLStaysFinite(t *testing.T) {
	objective := kernels.Objective{Beta: 0.04, ClipLow: 0.2, ClipHigh: 0.2}
	stats, slope := objective.Token(-100, kernels.TokenTerms{Weight: 1, Advantage: -1, Old: -300})
	if !finite(float64(stats.Loss)) || !finite(float64(slope*slope)) || stats.KL < 1e8 {
		t.Errorf("got %+v with slope %v", stats, slope)
	}
}

func TestAStepThatIsNotFiniteChangesNoWeight(t *testing.T) {
	f, untouched := qwen(t, smallLoRA)
	modeltest.Must(t, untouched.Model.Load())
	_, r := qwen(t, smallLoRA)
	r.MaxSteps = 100
	question := Question{Prompt: f.Samples[0].Prompt, Judge: Each(func([]int32) float64 { return math.NaN() })}
	if err := GRPO(t.Context(), r.Job, smallPolicy(), []Question{question}); err == nil || !strings.Contains(err.Error(), "diverged") || len(r.steps) != maxSkips {
		t.Errorf("after %d steps: %v", len(r.steps), err)
	}
	modeltest.Near(t, "weights", r.weights(), untouched.weights(), 0)

	_, r = qwen(t, smallLoRA)
	r.MaxSteps = 3
	r.grpo(f, smallPolicy(), func(tokens []int32) float64 { return []float64{math.NaN(), lowShare(tokens)}[min(len(r.steps), 1)] })
	if norms := r.metric("grad_norm"); norms[0] == norms[0] || !(norms[1] > 0 && norms[2] > 0) {
		t.Errorf("gradient norms after one bad step: %v", norms)
	}
}

// The sampled ids are trained as they are: a tokenizer plays no part. Any
// difference in prompt, position, temperature, ban or weights would show here.
func TestSamplerAndTrainerAgreeToTheBit(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, f *modeltest.Fixture) {
		for _, precision := range []kernels.DType{kernels.F32, kernels.BF16} {
			for _, lora := range [][]model.LoRA{nil, {smallLoRA}} {
				r := newRun(t, modeltest.CPU(t), f.Adapted(), precision, lora...)
				r.MaxSteps, r.LearningRate = 3, 1e-2
				p := smallPolicy()
				p.Sampling = sampler.Settings{Temperature: 0.7, TopP: 0.95, MinTokens: 5, MaxTokens: 70, Stop: []int32{2, 9, 30, 120, 220, 304}}
				if lora == nil {
					p.Reference = modeltest.Plan(t, r.Model.Backend, f.Adapted(), precision)
				}
				r.grpo(f, p, lowShare)
				modeltest.Near(t, "difference", r.metric("sampling/sampling_logp_difference/max"), []float32{0, 0, 0}, 0)
				// The reference has the saved adapter and the temperature too.
				if kl := r.metric("kl"); kl[0] != 0 || !(kl[1] > 0) {
					t.Errorf("kl = %v, want 0 and then more", kl)
				}
			}
		}
	})
}

func TestDropoutLeavesTheRatioAtOne(t *testing.T) {
	f, r := qwen(t)
	r.withFixtureAdapter(f, 0.5)
	r.MaxSteps, r.WarmupRatio, r.LearningRate = 3, 0.3, 1e-2 // the first step moves nothing
	p := smallPolicy()
	p.Iterations, p.Epsilon, p.EpsilonHigh = 3, 1e-6, 1e-6
	r.grpo(f, p, lowShare)
	if clipped := r.metric("clip_ratio/region_mean"); clipped[0] != 0 || clipped[1] != 0 || clipped[2] == 0 {
		t.Errorf("clipped shares: %v, want some only after the weights move", clipped)
	}
	if r.steps[0]["sampling/sampling_logp_difference/mean"] == 0 {
		t.Error("the trainer had no dropout")
	}
}

func TestTruncatedSamplesLeaveTheLossAndItsCount(t *testing.T) {
	f, r := qwen(t, smallLoRA)
	p := smallPolicy()
	p.MaskTruncated, p.LossType, p.Generations = true, "dapo", 3
	groups, _ := (&trainer{}).weigh(p, &rollout{
		questions: []Question{{}}, rewards: make([]float32, 3), advantages: []float32{1, 2, 3},
		samples: [][]sampler.Sample{{{Tokens: []int32{5, 2}, Stopped: true}, {Tokens: []int32{5, 5, 5}}, {Tokens: []int32{2, 2, 2}, Stopped: true}}},
	})
	var terms []kernels.TokenTerms
	for c := range completions(groups) {
		terms = append(terms, c.terms...)
	}
	first, last := kernels.TokenTerms{Weight: 0.2, Advantage: 1}, kernels.TokenTerms{Weight: 0.2, Advantage: 3}
	if want := []kernels.TokenTerms{first, first, last, last, last}; !slices.Equal(terms, want) {
		t.Errorf("terms = %v, want %v", terms, want)
	}

	p.Sampling.Stop = nil
	for name, value := range r.grpo(f, p, lowShare).steps[0] {
		if !finite(value) || value != 0 && (name == "loss" || name == "grad_norm") {
			t.Errorf("with every sample masked, %s = %v", name, value)
		}
	}
}

func TestScalings(t *testing.T) {
	for scaling, want := range map[kernels.Scaling][]float32{
		kernels.ScaleByGroup:   {-0.70706, 0.70706, 0, 0},
		kernels.ScaleByBatch:   {-0.40823, 0.40823, 0, 0},
		kernels.ScaleByNothing: {-1, 1, 0, 0},
	} {
		got := make([]float32, 4)
		kernels.GroupAdvantages(got, []float32{0, 2, 5, 5}, 2, scaling)
		modeltest.Near(t, "advantages", got, want, 1e-4)
	}
}
