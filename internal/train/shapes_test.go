package train

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"

	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/sampler"
	"pathfinder/kernels"
	"pathfinder/kernels/ref"
)

// oddJob is a model, a batch and a plan whose sizes fit no tile, panel or word.
type oddJob struct {
	config    string
	precision kernels.DType
	lora      model.LoRA // with no rank, all the weights train against a copy
	memory    model.Memory
	threads   int
	policy    Policy
	questions []Question
}

func newOddJob(seed int) oddJob {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	upTo := func(n int) int { return 1 + random.IntN(n) }
	vocabulary, kv := 20+upTo(130), upTo(2)
	j := oddJob{
		config: fmt.Sprintf(`{"model_type": %q, "vocab_size": %d, "hidden_size": %d, "intermediate_size": %d, "num_hidden_layers": %d,
			"num_attention_heads": %d, "num_key_value_heads": %d, "head_dim": %d, "attention_bias": %t, "tie_word_embeddings": %t}`,
			[]string{"llama", "qwen2", "qwen3"}[random.IntN(3)], vocabulary, 10+upTo(70), upTo(80), upTo(3),
			kv*upTo(3), kv, 2+2*upTo(36), upTo(2) == 1, upTo(2) == 1),
		precision: []kernels.DType{kernels.F32, kernels.BF16}[seed%2],
		lora:      model.LoRA{Rank: seed / 2 % 2 * upTo(9), Alpha: 2, Dropout: 0.2},
		memory:    model.Recompute + model.Memory(seed%3), threads: upTo(20), policy: smallPolicy(),
	}
	j.policy.Generations, j.policy.Sampling = 1+upTo(3), sampler.Settings{Temperature: 3, TopP: 1, MaxTokens: 2 + upTo(9), Stop: []int32{0, 1, 2}}
	for i, length := range []int{upTo(110), 1, upTo(9)} {
		tokens := make([]int32, length)
		for at := range tokens {
			tokens[at] = random.Int32N(int32(vocabulary))
		}
		judge := Each(func(tokens []int32) float64 { return float64(tokens[0]) })
		j.questions = append(j.questions, Question{Prompt: model.Prompt{Tokens: tokens}, Seed: uint64(i), Judge: judge})
	}
	return j
}

// start takes the batch in the smallest passes that it allows.
func (j oddJob) start(t *testing.T, backend kernels.Backend, keep model.Memory) (*run, *trainer) {
	config, err := model.ParseConfig([]byte(j.config))
	modeltest.Must(t, err)
	r := &run{t: t, Job: Job{
		Schedule: Schedule{BatchSize: len(j.questions)},
		Model:    model.New(backend, config, j.precision),
		Load:     func(m *model.Model) error { return m.LoadFrom(noise) },
	}}
	t.Cleanup(r.Model.Free)
	if j.lora.Rank > 0 {
		r.Model.AddAdapter(j.lora, 0)
	} else {
		j.policy.Reference = model.New(backend, config, j.precision)
	}
	w := j.policy.workload(r.Job, j.questions)
	trainer := r.begin(w, w.sequence, keep)
	for _, p := range r.Model.Trainable() { // away from the reference
		values, _ := noise("", []int{p.Value.Len() + 1})
		kernels.WriteFloats(backend, p.Value, kernels.Cast[float32](values.Data)[1:])
	}
	return r, trainer
}

func TestOddShapesTrainAsOnTheReferenceBackend(t *testing.T) {
	for seed := range 12 { // each precision, with and without an adapter, under each Memory
		j := newOddJob(seed)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Log(j.config, j.precision, j.lora, j.memory, j.threads)
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(j.threads))
			got, onCPU := j.start(t, modeltest.CPU(t), j.memory)
			want, onRef := j.start(t, ref.Backend{}, model.KeepAll)
			drawn, err := onCPU.roll(t.Context(), j.policy, j.questions)
			modeltest.Must(t, err)
			gradient := func(r *run, trainer *trainer) (all []float32) {
				groups, _ := trainer.weigh(j.policy, drawn)
				s := j.policy.scoring()
				s.OnPolicy = true
				modeltest.Must(t, trainer.consultReference(t.Context(), groups, s))
				modeltest.Must(t, trainer.accumulate(t.Context(), groups, s))
				for _, p := range r.Model.Trainable() {
					values, err := kernels.ReadFloats(r.Model.Backend, p.Grad)
					modeltest.Must(t, err)
					all = append(all, values...)
				}
				return all
			}
			share := map[kernels.DType]float64{kernels.F32: 1e-4, kernels.BF16: 0.05}[j.precision]
			modeltest.Within(t, "the gradient", gradient(got, onCPU), gradient(want, onRef), share)
		})
	}
}
