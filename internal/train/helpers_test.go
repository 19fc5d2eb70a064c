package train

import (
	"slices"
	"testing"

	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/sampler"
	"pathfinder/kernels"
)

// run is a job on a tiny model that keeps what it reports.
type run struct {
	Job
	t     *testing.T
	plan  Plan
	steps []Metrics
}

// newRun trains all the weights, or a new adapter if lora is given.
func newRun(t *testing.T, backend kernels.Backend, files model.Files, precision kernels.DType, lora ...model.LoRA) *run {
	r := &run{t: t}
	r.Job = Job{
		Schedule: Schedule{MaxSteps: 1, BatchSize: 3, LearningRate: 1e-3, Decay: "constant", MaxGradNorm: 1},
		Model:    modeltest.Plan(t, backend, files, precision),
		Load:     (*model.Model).Load,
		Logf:     t.Logf,
		Planned:  func(p Plan) { r.plan = p },
		Stepped: func(_, _ int, m Metrics) error {
			if m != nil {
				r.steps = append(r.steps, m)
			}
			return nil
		},
	}
	for _, shape := range lora {
		r.Model.AddAdapter(shape, r.AdapterSeed())
	}
	return r
}

// withFixtureAdapter trains the fixture's own adapter further.
func (r *run) withFixtureAdapter(f *modeltest.Fixture, dropout float64) *run {
	shape := modeltest.LoRA
	shape.Dropout = dropout
	adapter := r.Model.AddAdapter(shape, 0)
	r.Load = func(m *model.Model) error {
		modeltest.Must(r.t, m.Load())
		return adapter.Read(f.Adapted().Adapter)
	}
	return r
}

func (r *run) metric(name string) (values []float32) {
	for _, m := range r.steps {
		value, ok := m[name]
		if !ok {
			r.t.Fatalf("no metric %s in %v", name, m)
		}
		values = append(values, float32(value))
	}
	return values
}

func (r *run) sft(f *modeltest.Fixture) *run {
	modeltest.Must(r.t, SFT(r.t.Context(), r.Job, examples(f)))
	return r
}

// grpo rewards each completion of the fixture's prompts by reward.
func (r *run) grpo(f *modeltest.Fixture, p Policy, reward func([]int32) float64) *run {
	modeltest.Must(r.t, GRPO(r.t.Context(), r.Job, p, questions(f, reward)))
	return r
}

func questions(f *modeltest.Fixture, reward func([]int32) float64) (all []Question) {
	for _, e := range examples(f) {
		all = append(all, Question{e.Prompt, e.Seed, Each(reward)})
	}
	return all
}

func (r *run) weights() (all []float32) {
	for _, p := range r.Model.Trainable() {
		values, err := kernels.ReadFloats(r.Model.Backend, p.Value)
		modeltest.Must(r.t, err)
		all = append(all, values...)
	}
	return all
}

func examples(f *modeltest.Fixture) (all []Example) {
	for i, s := range f.Samples {
		all = append(all, Example{s.Prompt, s.Completion, uint64(i)})
	}
	return all
}

// begin starts the job under a plan of the test's choice.
func (r *run) begin(w workload, tokens int, keep model.Memory) *trainer {
	mem := layOut(r.Model, w, Plan{Slots: w.samples.Slots, Capacity: model.Capacity{Tokens: tokens, Logits: 7, Memory: keep}})
	modeltest.Must(r.t, mem.alloc(r.Load))
	r.t.Cleanup(mem.free)
	return &trainer{Job: r.Job, memory: mem, steps: 1}
}

// gradients returns the gradient on groups, by the names in files.
func (r *run) gradients(t *trainer, groups []group, s scoring) map[string][]float32 {
	modeltest.Must(r.t, t.accumulate(r.t.Context(), groups, s))
	all := map[string][]float32{}
	for _, p := range r.Model.Trainable() {
		for name, grad := range p.Pieces(p.Grad) {
			values, err := kernels.ReadFloats(r.Model.Backend, grad)
			modeltest.Must(r.t, err)
			all[name] = values
		}
		r.Model.Backend.Zero(p.Grad)
	}
	return all
}

func smallPolicy() Policy {
	return Policy{
		Sampling:    sampler.Settings{Temperature: 1, TopP: 1, MaxTokens: 12, Stop: []int32{2}},
		Generations: 4, Iterations: 1, Beta: 0.04, Epsilon: 0.2, EpsilonHigh: 0.2, LossType: "grpo",
	}
}

// lowShare is a task that a tiny model can learn: use the first third of the vocabulary.
func lowShare(tokens []int32) float64 {
	return float64(len(slices.DeleteFunc(slices.Clone(tokens), func(id int32) bool { return id >= 100 }))) / float64(len(tokens))
}

// limited is a backend that describes itself as another device.
type limited struct {
	kernels.Backend
	device kernels.Device
}

func (l limited) Device() kernels.Device { return l.device }
