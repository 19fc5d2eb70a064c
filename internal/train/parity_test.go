package train

import (
	"fmt"
	"testing"

	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/sampler"
	"pathfinder/kernels"
	"pathfinder/kernels/ref"
)

// eachSplit runs test on every family and backend, whole and in small
// micro-batches, with and without recomputation.
func eachSplit(t *testing.T, test func(f *modeltest.Fixture, r *run, tokens int, keep model.Memory)) {
	modeltest.Each(t, func(t *testing.T, f *modeltest.Fixture) {
		for _, backend := range []kernels.Backend{ref.Backend{}, modeltest.CPU(t)} {
			for tokens, keep := range map[int]model.Memory{1000: model.KeepAll, 999: model.Recompute, 110: model.KeepProducts} {
				t.Run(fmt.Sprint(backend.Device().Name, "/", tokens), func(t *testing.T) {
					test(f, newRun(t, backend, f.Base(), kernels.F32), tokens, keep)
				})
			}
		}
	})
}

func TestSFTGradientsMatchTransformers(t *testing.T) {
	eachSplit(t, func(f *modeltest.Fixture, r *run, tokens int, keep model.Memory) {
		trainer := r.begin(workload{}, tokens, keep)
		for name, got := range r.gradients(trainer, trainer.teach(examples(f)), crossEntropy) {
			modeltest.Near(r.t, name, got, f.Tensor(r.t, "sft.grad."+name), 1e-4)
		}
	})
}

func TestTenSFTStepsMatchPyTorch(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, f *modeltest.Fixture) {
		full := newRun(t, modeltest.CPU(t), f.Base(), kernels.F32)
		lora := newRun(t, modeltest.CPU(t), f.Base(), kernels.F32).withFixtureAdapter(f, 0)
		for r, want := range map[*run]struct{ Losses, GradNorms []float32 }{
			full: {f.SFT.Full.Losses, f.SFT.Full.GradNorms}, lora: {f.SFT.LoRA.Losses, f.SFT.LoRA.GradNorms},
		} {
			r.MaxSteps, r.LearningRate = 10, f.SFT.LearningRate
			r.sft(f)
			modeltest.Near(t, "loss", r.metric("loss"), want.Losses, 1e-4)
			modeltest.Near(t, "grad_norm", r.metric("grad_norm"), want.GradNorms, 1e-4)
		}
	})
}

// fixtureStep prepares the fixture's rollout as improve does on its second iteration.
func fixtureStep(f *modeltest.Fixture, r *run, lossType string, tokens int, keep model.Memory) (*trainer, []group, scoring) {
	g := f.GRPO
	p := Policy{
		Sampling:    sampler.Settings{Temperature: g.Temperature, MaxTokens: g.MaxTokens},
		Generations: 4, Beta: g.Beta, Epsilon: g.Epsilon, EpsilonHigh: g.EpsilonHigh, LossType: lossType,
	}
	out := &rollout{}
	var want []float32
	for _, group := range g.Groups {
		out.questions, out.rewards, want = append(out.questions, Question{Prompt: group.Prompt}), append(out.rewards, group.Rewards...), append(want, group.Advantages...)
		var samples []sampler.Sample
		for _, tokens := range group.Completions {
			samples = append(samples, sampler.Sample{Tokens: tokens, Stopped: true})
		}
		out.samples = append(out.samples, samples)
	}
	trainer := r.begin(p.workload(r.Job, out.questions), tokens, keep)
	var err error
	out.advantages, err = trainer.advantages(out.rewards, kernels.ScaleByGroup)
	modeltest.Must(r.t, err)
	modeltest.Near(r.t, "advantages", out.advantages, want, 1e-5)

	groups, _ := trainer.weigh(p, out)
	modeltest.Must(r.t, trainer.consultReference(r.t.Context(), groups, p.scoring()))
	for i, group := range groups {
		for n, c := range group.completions {
			for at := range c.terms {
				c.terms[at].Old = g.Groups[i].Old[n][at]
			}
		}
	}
	return trainer, groups, p.scoring()
}

func TestGRPOGradientsMatchTRL(t *testing.T) {
	eachSplit(t, func(f *modeltest.Fixture, r *run, tokens int, keep model.Memory) {
		for name, got := range r.gradients(fixtureStep(f, r.withFixtureAdapter(f, 0), "grpo", tokens, keep)) {
			modeltest.Near(r.t, name, got, f.Tensor(r.t, "grpo.grad."+name), 1e-4)
		}
	})
}

func TestGRPOLossesMatchTRL(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, f *modeltest.Fixture) {
		for _, lossType := range []string{"grpo", "dapo", "bnpo", "dr_grpo"} {
			r := newRun(t, modeltest.CPU(t), f.Base(), kernels.F32).withFixtureAdapter(f, 0)
			trainer, groups, s := fixtureStep(f, r, lossType, 110, model.KeepProducts)
			r.gradients(trainer, groups, s)
			r.steps = []Metrics{lossMetrics(groups, s)}
			modeltest.Near(t, lossType, r.metric("loss"), []float32{f.GRPO.Losses[lossType]}, 1e-4)
			for name, want := range f.GRPO.Metrics {
				modeltest.Near(t, name, r.metric(name), []float32{want}, 1e-4)
			}
		}
	})
}

// PyTorch draws other masks, so dropout faces a finite difference instead, on
// top of a frozen adapter.
func TestDropoutGradientIsTheSlopeUnderAnySplit(t *testing.T) {
	f := modeltest.Read(t, "qwen3")
	start := func(tokens int, keep model.Memory) (*run, *trainer, []group, scoring) {
		r := newRun(t, modeltest.CPU(t), f.Adapted(), kernels.F32).withFixtureAdapter(f, 0.5)
		trainer, groups, s := fixtureStep(f, r, "grpo", tokens, keep)
		s.ClipLow, s.ClipHigh = 1, 1e9 // smooth
		return r, trainer, groups, s
	}
	r, trainer, groups, s := start(1000, model.KeepProducts)
	want := r.gradients(trainer, groups, s)
	split, splitTrainer, splitGroups, _ := start(110, model.Recompute)
	for name, got := range split.gradients(splitTrainer, splitGroups, s) {
		modeltest.Near(t, name, got, want[name], 1e-4)
	}

	var squares float64
	lossAfter := func(step float32) float64 {
		squares = 0
		for _, p := range r.Model.Trainable() {
			for name, value := range p.Pieces(p.Value) {
				values, err := kernels.ReadFloats(r.Model.Backend, value)
				modeltest.Must(t, err)
				for i, g := range want[name] {
					values[i], squares = values[i]+step*g, squares+float64(g*g)
				}
				kernels.WriteFloats(r.Model.Backend, value, values)
			}
		}
		r.gradients(trainer, groups, s)
		return lossMetrics(groups, s)["loss"]
	}
	const step = 1e-4
	slope := (lossAfter(step) - lossAfter(-2*step)) / (2 * step)
	modeltest.Near(t, "slope over gradient", []float32{float32(slope / squares)}, []float32{1}, 0.01)
}
