package train

import (
	"bytes"
	"strings"
	"testing"

	"pathfinder/internal/encoder"
	"pathfinder/internal/model"
	"pathfinder/internal/model/modeltest"
	"pathfinder/internal/processor"
	"pathfinder/internal/sampler"
	"pathfinder/kernels"
)

// plannedEyes take the memory of a tower, and see nothing.
type plannedEyes struct {
	model.Eyes
	tower *encoder.Tower
}

func (e plannedEyes) Bytes() int { return e.tower.Bytes() }

// qwen7B plans Qwen2.5-VL-7B on a card of the given size, less what a driver and
// the backend keep.
func qwen7B(t *testing.T, gigabytes, hostGigabytes int) *model.Model {
	config := []byte(`{"model_type": "qwen2_5_vl", "vocab_size": 152064, "hidden_size": 3584, "intermediate_size": 18944,
		"num_hidden_layers": 28, "num_attention_heads": 28, "num_key_value_heads": 4, "vision_config": {"hidden_size": 1280}}`)
	c, err := model.ParseConfig(config)
	modeltest.Must(t, err)
	tower, err := encoder.ParseTower(config)
	modeltest.Must(t, err)
	card := kernels.Device{Kind: "cuda", FreeBytes: gigabytes*1e9 - 1e9, HostBytes: hostGigabytes * 1e9, BatchTokens: 8192}
	m := model.New(limited{device: card}, c, kernels.BF16)
	m.Eyes = plannedEyes{tower: encoder.NewTower(m.Backend, tower, kernels.BF16, processor.DefaultMaxPixels/(14*14))}
	return m
}

var sevenBSFT = workload{sequence: 1024, step: 64000}

func TestTheSevenBillionModelFits(t *testing.T) {
	lora := qwen7B(t, 24, 0)
	lora.AddAdapter(model.LoRA{Rank: 64, Alpha: 128}, 0)
	grpo := Policy{Generations: 4, Sampling: sampler.Settings{MaxTokens: 512}}.workload(
		Job{Model: lora, Schedule: Schedule{BatchSize: 64}}, append(make([]Question, 63), Question{Prompt: model.Prompt{Tokens: make([]int32, 512)}}))
	for _, c := range []struct {
		m    *model.Model
		w    workload
		want State
	}{{lora, grpo, Exact}, {qwen7B(t, 80, 128), sevenBSFT, Compact}, {qwen7B(t, 48, 128), sevenBSFT, OnHost}} {
		mem, err := plan(c.m, c.w)
		modeltest.Must(t, err)
		t.Log(mem.Plan)
		if taken := mem.device.Size + c.m.Bytes() + c.m.TowerBytes(); mem.State != c.want || taken != mem.Bytes() || taken > c.m.Backend.Device().FreeBytes {
			t.Errorf("%v takes %d bytes, want a %v", mem.Plan, taken, c.want)
		}
		if c.m == lora && (mem.Slots < 32 || mem.Slots >= 256) {
			t.Errorf("%d samples at once, want waves of at least 32", mem.Slots)
		}
	}
}

func TestALongPromptIsComputedOnceForItsGroup(t *testing.T) {
	m := qwen7B(t, 141, 0)
	m.AddAdapter(model.LoRA{Rank: 8, Alpha: 16}, 0)
	const prompt, generations, reply = 9000, 4, 128
	w := Policy{Generations: generations, Sampling: sampler.Settings{MaxTokens: reply}}.workload(
		Job{Model: m, Schedule: Schedule{BatchSize: 2}}, append(make([]Question, 1), Question{Prompt: model.Prompt{Tokens: make([]int32, prompt)}}))
	mem, err := plan(m, w)
	modeltest.Must(t, err)
	if mem.Tokens != prompt+generations*reply {
		t.Errorf("the plan is %v", mem.Plan)
	}
}

func TestAJobThatCannotFitIsRefusedWithSizes(t *testing.T) {
	for _, m := range []*model.Model{qwen7B(t, 24, 128), qwen7B(t, 48, 64)} {
		_, err := plan(m, sevenBSFT)
		for _, want := range []string{"weights 15.2 GB", "the cuda has", "and the host", "train with lora"} {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q in it", err, want)
			}
		}
	}
}

func TestAPlanCountsTheTower(t *testing.T) {
	cpu, f := modeltest.CPU(t), modeltest.Read(t, "smolvlm")
	planIn := func(free int, sees bool) (*memory, error) {
		device := cpu.Device()
		device.FreeBytes = free
		m := modeltest.Plan(t, limited{cpu, device}, f.Base(), kernels.F32)
		if !sees {
			m.Eyes = nil
		}
		return plan(m, workload{sequence: 100, step: 100})
	}
	blind, err := planIn(1e9, false)
	modeltest.Must(t, err)
	if _, err := planIn(blind.Bytes(), true); err == nil || !strings.Contains(err.Error(), "vision tower") {
		t.Errorf("in the memory of the decoder alone: %v", err)
	}
}

func TestLessMemoryGivesTheSameTraining(t *testing.T) {
	f := modeltest.Read(t, "qwen2")
	train := func(free int) *run {
		backend := limited{modeltest.CPU(t), kernels.Device{FreeBytes: free, BatchTokens: 1024}}
		r := newRun(t, backend, f.Base(), kernels.F32, model.LoRA{Rank: 8, Alpha: 16, Dropout: 0.1})
		r.MaxSteps = 2
		return r.grpo(f, smallPolicy(), lowShare)
	}
	roomy := train(1e9)
	tight := train(roomy.plan.Bytes() / 2)
	if tight.plan.Tokens >= roomy.plan.Tokens || tight.plan.Bytes() > roomy.plan.Bytes()/2 {
		t.Fatalf("plans: %v and %v", roomy.plan, tight.plan)
	}
	modeltest.Near(t, "grad_norm", tight.metric("grad_norm"), roomy.metric("grad_norm"), 1e-4)
}

func TestSamplingAndTrainingIgnoreWhatTheOtherLeftInMemory(t *testing.T) {
	f, p := modeltest.Read(t, "qwen2"), smallPolicy()
	gradients := func(leftover byte) map[string][]float32 {
		r := newRun(t, modeltest.CPU(t), f.Base(), kernels.BF16, model.LoRA{Rank: 8, Alpha: 16, Dropout: 0.1})
		batch := questions(f, lowShare)[:r.BatchSize]
		trainer := r.begin(p.workload(r.Job, batch), 200, model.KeepProducts)
		litter := func() {
			words := (trainer.device.Size - trainer.Optimizer) / kernels.I32.Size()
			shared := kernels.Tensor{Block: &trainer.device, Offset: trainer.Optimizer, DType: kernels.I32, Rows: 1, Cols: words, Stride: words}
			r.Model.Backend.Upload(shared, bytes.Repeat([]byte{leftover}, shared.Bytes()))
		}
		litter()
		rollout, err := trainer.roll(t.Context(), p, batch)
		modeltest.Must(t, err)
		litter()
		groups, _ := trainer.weigh(p, rollout)
		return r.gradients(trainer, groups, p.scoring())
	}
	clean := gradients(0)
	for name, got := range gradients(0xff) { // NaN in either precision
		modeltest.Near(t, name, got, clean[name], 0)
	}
}
