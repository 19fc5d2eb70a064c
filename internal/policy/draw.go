package policy

import (
	"context"

	"pathfinder/internal/sampler"
	"pathfinder/kernels"
)

// Request asks for one response. What it says depends on the seed and the prompt alone.
func (p *Policy) Request(prompt Prompt) sampler.Request {
	return sampler.Request{Prompt: prompt.Prompt, Streams: []kernels.Stream{kernels.Stream(p.Seed).Fork(prompt.Seed)}}
}

// Draw answers requests, at most slots at once, and calls finished, if not nil, after
// each response. The first call loads the model, which stays until Close.
func (p *Policy) Draw(ctx context.Context, s Sampling, slots int, requests []sampler.Request, finished func()) (_ [][]sampler.Sample, err error) {
	capacity := sampler.Capacity{Slots: min(slots, len(requests)), Group: 1, PromptTokens: 1}
	for _, r := range requests {
		capacity.PromptTokens = max(capacity.PromptTokens, len(r.Prompt.Tokens))
	}
	first := p.loaded == nil
	if first {
		if p.loaded, err = p.Plan(); err != nil {
			return nil, err
		}
		p.free = p.Backend.Device().FreeBytes
	}
	var block kernels.Block
	drawer, err := sampler.Fit(p.loaded, &block, s.For(p), capacity, p.free)
	if err != nil {
		return nil, err
	}
	if first {
		if err := p.loaded.Load(); err != nil {
			return nil, err
		}
	}
	if err := block.Alloc(p.Backend); err != nil {
		return nil, err
	}
	defer block.Free()
	defer drawer.Close()
	return drawer.Run(ctx, requests, finished)
}
