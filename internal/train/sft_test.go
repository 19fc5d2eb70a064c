package train

import (
	"slices"
	"testing"

	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/kernels"
)

func TestSmallUpdatesSurviveBF16(t *testing.T) {
	f := modeltest.Read(t, "llama")
	fall := func(precision kernels.DType, state State) float32 {
		r := newRun(t, modeltest.CPU(t), f.Base(), precision)
		r.LearningRate = 1e-6
		mem := layOut(r.Model, workload{}, Plan{State: state, Capacity: model.Capacity{Tokens: 400, Logits: 100, Memory: model.KeepProducts}})
		modeltest.Must(t, mem.alloc(r.Load))
		defer mem.free()
		trainer := &trainer{Job: r.Job, memory: mem, steps: 600}
		for trainer.step < trainer.steps {
			modeltest.Must(t, trainer.fit(t.Context(), examples(f), 0))
		}
		losses := r.metric("loss")
		return losses[0] - losses[len(losses)-1]
	}
	want := fall(kernels.F32, Exact)
	for _, state := range []State{Exact, Compact, OnHost} {
		modeltest.Near(t, state.String(), []float32{fall(kernels.BF16, state)}, []float32{want}, 0.1)
	}
}

func TestScheduleFollowsTransformers(t *testing.T) {
	for decay, want := range map[string][]float32{
		"cosine":   {0, 1, 2, 1.70711, 1, 0.29289},
		"linear":   {0, 1, 2, 1.5, 1, 0.5},
		"constant": {0, 1, 2, 2, 2, 2},
	} {
		s := Schedule{LearningRate: 2, Decay: decay, WarmupRatio: 0.3}
		var got []float32
		for step := range want {
			got = append(got, float32(s.rate(step, len(want))))
		}
		modeltest.Near(t, decay, got, want, 1e-5)
	}
	if got := (Schedule{Epochs: 0.1, BatchSize: 2}).count(59, 2); got != 6 {
		t.Errorf("a tenth of 30 batches, twice each, is %d steps", got)
	}
}

func TestEachEpochSeesEveryRowOnce(t *testing.T) {
	rows := []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}
	var seen []int
	for batch, epoch := range batches(Schedule{BatchSize: 4}, rows) {
		if seen = append(seen, batch...); epoch == 2 {
			break
		}
	}
	first, second := seen[:10], seen[10:]
	if slices.Equal(first, second) || !slices.Equal(slices.Sorted(slices.Values(first)), rows) || !slices.Equal(slices.Sorted(slices.Values(second)), rows) {
		t.Errorf("two epochs saw %v and %v", first, second)
	}
}

func TestWeightDecaySparesGainsAndBiases(t *testing.T) {
	f, start := qwen(t)
	modeltest.Must(t, start.Model.Load())
	_, plain := qwen(t)
	_, decayed := qwen(t)
	decayed.WeightDecay = 20
	want, before, at := plain.sft(f).weights(), start.weights(), 0
	for _, p := range start.Model.Trainable() {
		for range p.Value.Len() {
			if p.Value.Rows > 1 {
				want[at] -= float32(decayed.LearningRate*decayed.WeightDecay) * before[at]
			}
			at++
		}
	}
	modeltest.Near(t, "weights", decayed.sft(f).weights(), want, 1e-6)
}

// maskCounter collects what each row's dropout mask is drawn from.
type maskCounter struct {
	kernels.Backend
	masks map[[2]uint32]bool
}

func (b maskCounter) Dropout(dst, src, keys kernels.Tensor, salt uint32, rate float32) {
	rows, _ := kernels.Read[uint32](b, keys)
	for _, key := range rows {
		b.masks[[2]uint32{key, salt}] = true
	}
	b.Backend.Dropout(dst, src, keys, salt, rate)
}

func TestEachTokenLinearAndStepHasItsOwnDropoutMask(t *testing.T) {
	f, backend := modeltest.Read(t, "qwen2"), maskCounter{modeltest.CPU(t), map[[2]uint32]bool{}}
	r := newRun(t, backend, f.Base(), kernels.F32, model.LoRA{Rank: 2, Alpha: 4, Dropout: 0.1})
	r.MaxSteps = 2
	r.sft(f)
	tokens, unscored := 0, 0
	for i := range f.Samples {
		unscored += len(f.Samples[i].IDs) - 1                              // these skip the last three linears
		tokens += len(f.Samples[i].IDs) + len(f.Samples[i].Completion) - 1 // the last is only a target
	}
	if want := (tokens*4*r.Model.Layers - 3*unscored) * r.MaxSteps; len(backend.masks) != want {
		t.Errorf("%d masks, want %d", len(backend.masks), want)
	}
}
