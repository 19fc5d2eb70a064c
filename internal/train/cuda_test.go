//go:build cuda

package train

import (
	"fmt"
	"slices"
	"testing"

	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/sampler"
	"pathfinder/kernels"
	"pathfinder/kernels/cuda"
)

// eachOnGPU runs test on every family, with one GPU between them.
func eachOnGPU(t *testing.T, test func(t *testing.T, f *modeltest.Fixture, gpu kernels.Backend)) {
	gpu, err := cuda.Open()
	if err != nil {
		t.Fatalf("%v (with no GPU, use make test-cuda)", err)
	}
	t.Cleanup(func() { modeltest.Must(t, gpu.Close()) })
	modeltest.Each(t, func(t *testing.T, f *modeltest.Fixture) { test(t, f, gpu) })
}

// setup is a way to train, on either device.
type setup struct {
	state   State
	memory  model.Memory
	lora    bool
	dropout float64
}

func (s setup) String() string {
	return fmt.Sprintf("%v, lora %t, dropout %v, recompute %t", s.state, s.lora, s.dropout, s.memory == model.Recompute)
}

// start takes a batch in several passes, and its samples in several waves.
func (s setup) start(t *testing.T, f *modeltest.Fixture, backend kernels.Backend, w func(Job) workload) (*run, *trainer) {
	r := newRun(t, backend, f.Base(), kernels.BF16)
	if s.lora {
		r.withFixtureAdapter(f, s.dropout)
	}
	r.LearningRate = 3e-3
	work := w(r.Job)
	mem := layOut(r.Model, work, Plan{State: s.state, Slots: work.samples.Slots / 2, Capacity: model.Capacity{Tokens: 200, Logits: 40, Memory: s.memory}})
	modeltest.Must(t, mem.alloc(r.Load))
	t.Cleanup(mem.free)
	return r, &trainer{Job: r.Job, memory: mem, steps: 3}
}

func TestGPUFineTunesLikeTheCPU(t *testing.T) {
	eachOnGPU(t, func(t *testing.T, f *modeltest.Fixture, gpu kernels.Backend) {
		for _, s := range []setup{
			{state: Exact, memory: model.KeepAll},
			{state: Compact, memory: model.KeepProducts},
			{state: OnHost, memory: model.Recompute},
			{state: Exact, memory: model.Recompute, lora: true, dropout: 0.3},
		} {
			t.Run(s.String(), func(t *testing.T) {
				fit := func(backend kernels.Backend) (r *run, change []float32) {
					r, trainer := s.start(t, f, backend, func(Job) workload { return workload{} })
					change = r.weights()
					for trainer.step < trainer.steps {
						modeltest.Must(t, trainer.fit(t.Context(), examples(f), 0))
					}
					for i, weight := range r.weights() {
						change[i] -= weight
					}
					return r, change
				}
				got, gotChange := fit(gpu)
				want, wantChange := fit(modeltest.CPU(t))
				modeltest.Within(t, "loss", got.metric("loss"), want.metric("loss"), 0.002)
				modeltest.Within(t, "grad_norm", got.metric("grad_norm"), want.metric("grad_norm"), 0.02)
				modeltest.Within(t, "the weights' change", gotChange, wantChange, 0.15)
			})
		}
	})
}

// One rounding can change a token and all after it, so both devices learn from the GPU's samples.
func TestGPUDoesGRPOLikeTheCPU(t *testing.T) {
	p := smallPolicy()
	p.Sampling = sampler.Settings{Temperature: 0.9, TopP: 0.95, MinTokens: 2, MaxTokens: 16}
	for id := range int32(30) {
		p.Sampling.Stop = append(p.Sampling.Stop, 10*id)
	}
	eachOnGPU(t, func(t *testing.T, f *modeltest.Fixture, gpu kernels.Backend) {
		questions := questions(f, lowShare)
		work := func(job Job) workload { return p.workload(job, questions) }
		s := setup{memory: model.KeepProducts, lora: true}
		got, onGPU := s.start(t, f, gpu, work)
		want, onCPU := s.start(t, f, modeltest.CPU(t), work)
		var alike, all int
		for onGPU.step < onGPU.steps {
			drawn, err := onGPU.roll(t.Context(), p, questions)
			modeltest.Must(t, err)
			expected, err := onCPU.roll(t.Context(), p, questions)
			modeltest.Must(t, err)
			others := slices.Concat(expected.samples...)
			for i, sample := range slices.Concat(drawn.samples...) {
				if all++; sample.Tokens[0] == others[i].Tokens[0] {
					alike++
				}
			}
			modeltest.Must(t, onGPU.improve(t.Context(), p, drawn, 0))
			modeltest.Must(t, onCPU.improve(t.Context(), p, drawn, 0))
		}
		if alike < all*2/3 {
			t.Errorf("only %d of %d samples start as the CPU's do", alike, all)
		}
		for name, share := range map[string]float64{"grad_norm": 0.03, "kl": 0.03, "entropy": 0.005} {
			modeltest.Within(t, name, got.metric(name), want.metric(name), share)
		}
		for i, m := range got.steps {
			const drift = "sampling/sampling_logp_difference/mean"
			if !(m[drift] < 0.02) {
				t.Errorf("step %d: the sampler's log-probabilities are %v from the trainer's", i+1, m[drift])
			}
			if m["completions/min_length"] == m["completions/max_length"] {
				t.Errorf("step %d: all the slots finished at once", i+1)
			}
		}
	})
}

func TestGPUGradientsMatchPyTorch(t *testing.T) {
	eachOnGPU(t, func(t *testing.T, f *modeltest.Fixture, gpu kernels.Backend) {
		full := newRun(t, gpu, f.Base(), kernels.BF16)
		trainer := full.begin(workload{}, 1000, model.KeepProducts)
		lora := newRun(t, gpu, f.Base(), kernels.BF16).withFixtureAdapter(f, 0)
		for prefix, gradients := range map[string]map[string][]float32{
			"sft.grad.":  full.gradients(trainer, trainer.teach(examples(f)), crossEntropy),
			"grpo.grad.": lora.gradients(fixtureStep(f, lora, "grpo", 1000, model.Recompute)),
		} {
			for name, got := range gradients {
				modeltest.Within(t, prefix+name, got, f.Tensor(t, prefix+name), 0.1)
			}
		}
	})
}

func TestGPUTenSFTStepsMatchPyTorch(t *testing.T) {
	eachOnGPU(t, func(t *testing.T, f *modeltest.Fixture, gpu kernels.Backend) {
		for r, want := range map[*run][]float32{
			newRun(t, gpu, f.Base(), kernels.BF16):                          f.SFT.Full.Losses,
			newRun(t, gpu, f.Base(), kernels.BF16).withFixtureAdapter(f, 0): f.SFT.LoRA.Losses,
		} {
			r.MaxSteps, r.LearningRate = 10, f.SFT.LearningRate
			modeltest.Within(t, "loss", r.sft(f).metric("loss"), want, 0.005)
		}
	})
}
