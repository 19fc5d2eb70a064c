package train

import (
	"fmt"
	"iter"

	"pathfinder/internal/model"
	"pathfinder/internal/sampler"
	"pathfinder/kernels"
)

// Plan is how a job uses memory.
type Plan struct {
	State State
	model.Capacity
	Slots int // samples drawn at once; 0 in SFT

	Weights, Tower, Optimizer, Activations, Sampling int // bytes on the device
	Host                                             int
}

// Bytes is the device memory that the job takes.
func (p Plan) Bytes() int { return p.Weights + p.Tower + p.Optimizer + p.Activations + p.Sampling }

func (p Plan) String() string {
	s := fmt.Sprintf("%s (weights %s, %v %s, activations %s", model.Size(p.Bytes()), model.Size(p.Weights), p.State, model.Size(p.Optimizer+p.Host), model.Size(p.Activations))
	if p.Tower > 0 {
		s += ", vision tower " + model.Size(p.Tower)
	}
	if p.Slots > 0 {
		s += fmt.Sprintf(", sampling %d at once %s", p.Slots, model.Size(p.Sampling))
	}
	s += fmt.Sprintf("), in passes of %d tokens", p.Tokens)
	if p.Memory == model.Recompute {
		s += " with recomputation"
	}
	return s
}

// workload is the most that a job's steps can hold.
type workload struct {
	sequence, step int // tokens
	// GRPO only:
	samples   sampler.Capacity
	sampling  sampler.Settings
	reference *model.Model // a frozen copy, if the adapter cannot be switched off instead
}

// memory is all that a plan lays out.
type memory struct {
	Plan
	models       []*model.Model
	device, host kernels.Block

	optimizer       *optimizer
	pass, reference *model.Pass
	sampler         *sampler.Sampler
	rewards, scaled kernels.Tensor
}

// maxLogitRows bounds a chunk of the head: more buys no speed.
const maxLogitRows = 1024

// plan lays out the fastest plan that fits the device.
func plan(m *model.Model, w workload) (*memory, error) {
	device := m.Backend.Device()
	var least *memory
	for p := range candidates(m, w, device) {
		mem := layOut(m, w, p)
		if mem.Bytes() <= device.FreeBytes && mem.Host <= device.HostBytes {
			return mem, nil
		}
		least = mem
	}
	advice := "use shorter sequences (max_length, max_tokens) or a smaller model"
	if !m.Adapted() {
		advice = "train with lora, or " + advice
	}
	if m.Precision != kernels.BF16 {
		advice = `set precision = "bf16", ` + advice
	}
	free := model.Size(device.FreeBytes)
	if least.Host > 0 {
		free += ", and the host " + model.Size(device.HostBytes)
	}
	return nil, fmt.Errorf("not enough memory: the smallest plan needs %v, but the %s has %s; %s", least.Plan, device.Kind, free, advice)
}

// candidates yields plans from the best to the smallest.
func candidates(m *model.Model, w workload, device kernels.Device) iter.Seq[Plan] {
	states := []State{Exact}
	if m.Precision == kernels.BF16 {
		states = append(states, Compact)
		if device.HostBytes > 0 {
			states = append(states, OnHost)
		}
	}
	return func(yield func(Plan) bool) {
		for _, state := range states {
			for slots := range halving(w.samples.Slots, min(w.samples.Slots, 1)) {
				for _, keep := range []model.Memory{model.KeepAll, model.Recompute} {
					for tokens := range halving(min(w.step, device.BatchTokens), w.sequence) {
						logits := max(min(tokens/3, maxLogitRows), 1)
						if !yield(Plan{State: state, Slots: slots, Capacity: model.Capacity{Tokens: tokens, Logits: logits, Memory: keep}}) {
							return
						}
					}
				}
			}
		}
	}
}

// halving yields most, half of it and so on while they exceed least, and then least.
func halving(most, least int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for n := most; n > least; n /= 2 {
			if !yield(n) {
				return
			}
		}
		yield(least)
	}
}

// layOut also gives m's parameters their gradients, so only the latest layout can be used.
func layOut(m *model.Model, w workload, p Plan) *memory {
	mem := &memory{Plan: p, models: []*model.Model{m}, host: kernels.Block{Use: kernels.Host}}
	grown := func() int { return mem.device.Size - mem.Optimizer - mem.Activations }
	mem.optimizer = newOptimizer(m, p.State, &mem.device, &mem.host)
	mem.Optimizer, mem.Host = grown(), mem.host.Size

	mem.pass = m.NewPass(&mem.device, p.Capacity)
	mem.reference = mem.pass
	if w.reference != nil {
		mem.models = append(mem.models, w.reference)
		mem.reference = w.reference.NewPass(&mem.device, model.Capacity{Tokens: p.Tokens, Logits: p.Logits})
	}
	mem.Activations = grown()

	if p.Slots > 0 {
		samples := w.samples
		groups := samples.Slots / samples.Group
		mem.rewards, mem.scaled = mem.device.New(kernels.F32, groups, samples.Group), mem.device.New(kernels.F32, groups, samples.Group)
		samples.Slots = p.Slots
		mem.sampler = sampler.New(m, &mem.device, w.sampling, samples)
		mem.Sampling = grown()
	}
	mem.Tower = m.TowerBytes()
	for _, each := range mem.models {
		mem.Weights += each.Bytes()
	}
	return mem
}

func (mem *memory) alloc(load func(*model.Model) error) error {
	for _, m := range mem.models {
		if err := load(m); err != nil {
			return err
		}
	}
	for _, block := range []*kernels.Block{&mem.device, &mem.host} {
		if err := block.Alloc(mem.optimizer.backend); err != nil {
			return err
		}
	}
	mem.optimizer.start()
	return nil
}

// free releases all but the trained model.
func (mem *memory) free() {
	if mem.sampler != nil {
		mem.sampler.Close()
	}
	for _, m := range mem.models[1:] {
		m.Free()
	}
	mem.device.Free()
	mem.host.Free()
}
