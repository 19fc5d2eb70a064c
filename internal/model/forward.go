package model

import "pathfinder/kernels"

// Cache holds the keys and values of past tokens, for each layer.
type Cache []kernels.Tensor

// NewCache plans a cache in block. rows is a multiple of kernels.CachePage.
func (m *Model) NewCache(block *kernels.Block, rows int) Cache {
	cache := make(Cache, m.Layers)
	for i := range cache {
		cache[i] = block.New(m.Precision, rows, 2*m.Heads.KV*m.Heads.Dim)
	}
	return cache
}

// Forward runs the policy on the batch, and keeps what Backward needs.
func (p *Pass) Forward() { p.run(p.m.adapters(), true, p.attend) }

// ForwardReference runs the model as it was before its adapter was trained.
func (p *Pass) ForwardReference() {
	adapters := p.m.adapters()
	if p.m.trained != nil {
		adapters = adapters[1:]
	}
	p.run(adapters, false, p.attend)
}

// Prefill runs the policy on the batch as far as its last keys and values, and stores them all.
func (p *Pass) Prefill(cache Cache) {
	p.run(p.m.adapters(), false, func(i int, a *activations) bool {
		p.remember(cache[i], a)
		return i < len(cache)-1 && p.attend(i, a)
	})
}

// Decode runs the policy on one more token of each sequence in the cache.
func (p *Pass) Decode(cache Cache) {
	p.run(p.m.adapters(), false, func(i int, a *activations) bool {
		p.remember(cache[i], a)
		p.ops.Recall(p.used(a.attended), p.used(a.qkv), cache[i], p.segments().Table, p.m.Heads)
		return true
	})
}

// attention fills a.attended from a.qkv, in layer i, or returns false to end the pass there.
type attention func(i int, a *activations) bool

func (p *Pass) attend(_ int, a *activations) bool {
	p.ops.Attend(p.attention(a))
	return true
}

func (p *Pass) attention(a *activations) kernels.Attend {
	return kernels.Attend{Out: p.used(a.attended), LogSum: p.used(a.logSum), QKV: p.used(a.qkv), Heads: p.m.Heads, Segments: p.segments()}
}

func (p *Pass) remember(cache kernels.Tensor, a *activations) {
	p.ops.Remember(cache, p.used(a.qkv), p.used(p.inputs.cacheRows), p.m.Heads)
}

func (p *Pass) run(adapters []*Adapter, keep bool, attend attention) {
	p.adapters, p.first = adapters, 0
	delta := p.used(p.delta)
	p.ops.Gather(delta, p.m.embed.Value, p.used(p.inputs.tokens))
	if len(p.batch.images) > 0 {
		p.ops.Gather(delta, p.inputs.features, p.used(p.inputs.featureRows))
	}
	var residual kernels.Tensor
	for i, l := range p.m.layers {
		a := &p.layers[0] // what is not kept stays in the processor's cache
		if keep {
			a = &p.layers[i]
		}
		p.ops.AddNorm(p.norm(a.entry, l.attentionGain, residual, delta))
		if !p.layer(i, a, attend) {
			return
		}
		p.linear(l.down, delta, a.gated, a)
		residual = a.middle.sum
	}
	p.ops.AddNorm(p.norm(p.final, p.m.norm, residual, delta))
}

// layer computes a layer from its entry to just before its last product, which
// is all that a backward pass reads. It reports whether the pass goes on.
func (p *Pass) layer(i int, a *activations, attend attention) bool {
	l := &p.m.layers[i]
	p.linear(l.qkv, a.qkv, a.entry.normed, a)
	p.eachHeadNorm(l, a, a.qkv, func(x, raw kernels.Tensor, gain *Param) { p.ops.HeadNorm(x, raw, gain.Value, p.m.Eps) })
	p.rotate(a.qkv, false)
	if !attend(i, a) {
		return false
	}
	if i == p.m.Layers-1 {
		p.first = p.batch.Unscored
	}
	p.linear(l.out, a.mixed, a.attended, a)

	p.ops.AddNorm(p.norm(a.middle, l.mlpGain, a.entry.sum, a.mixed))
	p.linear(l.gateUp, a.gateUp, a.middle.normed, a)
	p.ops.SwiGLU(p.used(a.gated), p.used(a.gateUp))
	return true
}

func (p *Pass) norm(s stream, gain *Param, residual, delta kernels.Tensor) kernels.Norm {
	return kernels.Norm{Out: p.used(s.normed), Sum: p.used(s.sum), Residual: p.used(residual), Delta: p.used(delta), Gain: gain.Value, Eps: p.m.Eps}
}

// eachHeadNorm visits the queries and then the keys of qkv, if the model normalises them.
func (p *Pass) eachHeadNorm(l *layer, a *activations, qkv kernels.Tensor, visit func(x, raw kernels.Tensor, gain *Param)) {
	if !p.m.HeadNorm {
		return
	}
	for i, gain := range []*Param{l.queryGain, l.keyGain} {
		module := l.qkv.modules[i]
		visit(module.Columns(p.used(qkv)), module.Columns(p.used(a.rawQK)), gain)
	}
}

func (p *Pass) rotate(qkv kernels.Tensor, inverse bool) {
	h := p.m.Heads
	p.ops.RoPE(p.used(qkv).Columns(0, (h.Query+h.KV)*h.Dim), p.used(p.inputs.angles), inverse)
}
