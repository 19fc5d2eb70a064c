package train

import (
	"cmp"
	"fmt"
	"iter"
	"runtime/debug"

	"pathfinder/internal/model"
	"pathfinder/internal/sampler"
	"pathfinder/kernels"
)

// Plan is how a job uses memory.
type Plan struct {
	State State
	model.Capacity
	Slots int // samples drawn at once; 0 in SFT

	// Bytes on the device. Sampling and Activations take turns in the same memory.
	Weights, Tower, Optimizer, Activations, Sampling int
	Host                                             int
}

// Bytes is the device memory that the job takes.
func (p Plan) Bytes() int { return p.Weights + p.Tower + p.Optimizer + max(p.Activations, p.Sampling) }

func (p Plan) String() string {
	s := fmt.Sprintf("%s (weights %s, %v %s, activations %s", model.Size(p.Bytes()), model.Size(p.Weights), p.State, model.Size(p.Optimizer+p.Host), model.Size(p.Activations))
	if p.Slots > 0 {
		s += fmt.Sprintf(" in turn with sampling %d at once %s", p.Slots, model.Size(p.Sampling))
	}
	if p.Tower > 0 {
		s += ", vision tower " + model.Size(p.Tower)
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
	group     int // tokens of a prompt and all its samples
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
	samplerBytes    kernels.Tensor // all of its memory, which a pass overwrites
	rewards, scaled kernels.Tensor
}

// A chunk of the head has this many rows: with fewer it waits for the weights, and more buy no speed.
const minLogitRows, maxLogitRows = 128, 512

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
	keeps := []model.Memory{model.KeepAll, model.KeepProducts, model.Recompute}
	if m.Adapted() { // activations are then much of the memory, and a third of them is worth a hundredth of the time
		keeps = keeps[1:]
	}
	return func(yield func(Plan) bool) {
		for _, state := range states {
			for slots := range halving(w.samples.Slots, min(w.samples.Slots, 1)) {
				for _, keep := range keeps {
					for tokens := range halving(w.fastest(m, device), w.sequence) {
						logits := min(max(tokens/6, minLogitRows), maxLogitRows, tokens)
						if !yield(Plan{State: state, Slots: slots, Capacity: model.Capacity{Tokens: tokens, Logits: logits, Memory: keep}}) {
							return
						}
					}
				}
			}
		}
	}
}

// promptsInPass bounds the work of repeating a prompt, when its group is split
// between passes, to one part in as many.
const promptsInPass = 8

// fastest returns the fewest tokens in a pass that lose no speed.
func (w workload) fastest(m *model.Model, device kernels.Device) int {
	tokens := device.BatchTokens
	if m.Adapted() {
		tokens = cmp.Or(device.AdapterTokens, tokens)
	}
	return min(w.step, max(tokens, min(w.group, promptsInPass*w.samples.PromptTokens)))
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
	mem.optimizer = newOptimizer(m, p.State, &mem.device, &mem.host)
	if p.Slots > 0 {
		groups := w.samples.Slots / w.samples.Group
		mem.rewards, mem.scaled = mem.device.New(kernels.F32, groups, w.samples.Group), mem.device.New(kernels.F32, groups, w.samples.Group)
	}
	mem.Optimizer, mem.Host = mem.device.Size, mem.host.Size

	mem.pass = m.NewPass(&mem.device, p.Capacity)
	mem.reference = mem.pass
	if w.reference != nil {
		mem.models = append(mem.models, w.reference)
		mem.reference = w.reference.NewPass(&mem.device, model.Capacity{Tokens: p.Tokens, Logits: p.Logits})
	}
	mem.Activations = mem.device.Size - mem.Optimizer

	if p.Slots > 0 {
		samples := w.samples
		samples.Slots, mem.device.Size = p.Slots, mem.Optimizer
		mem.sampler = sampler.New(m, &mem.device, w.sampling, samples)
		mem.Sampling, mem.device.Size = mem.device.Size-mem.Optimizer, mem.Optimizer
		mem.samplerBytes = mem.device.New(kernels.I32, mem.Sampling/kernels.Alignment, kernels.Alignment/kernels.I32.Size())
		mem.device.Size = mem.Optimizer + max(mem.Activations, mem.Sampling)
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
	debug.FreeOSMemory() // or what reading left behind would count in the peak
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
