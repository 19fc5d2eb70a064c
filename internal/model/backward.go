package model

import "pathfinder/kernels"

// backward adds to each Param's Grad. On entry, p.delta holds the gradient of
// the last norm's output. From then on it holds the gradient of each block's
// output, and of its input, in turn.
func (p *Pass) backward() {
	n := len(p.batch.Tokens)
	delta, dQKV := p.delta.Slice(0, n), p.dQKV.Slice(0, n)
	normBackward := func(s stream, gain *Param) {
		d := kernels.NormGrads{Out: p.used(delta), Sum: p.used(p.dSum), Delta: p.used(delta), Gain: gain.Grad}
		p.ops.AddNormBackward(d, p.norm(s, gain, kernels.Tensor{}, kernels.Tensor{}))
	}
	p.ops.Zero(p.dSum.Slice(0, n))
	normBackward(p.final, p.m.norm)
	for i := p.m.Layers - 1; i >= 0; i-- {
		l, a := &p.m.layers[i], &p.layers[i]
		if p.capacity.Memory != KeepAll && i < p.m.Layers-1 {
			p.restore(i)
		}
		dGated := p.shaped(p.dWide, p.m.MLP)
		p.linearBackward(l.down, dGated, delta, a.gated, a)
		p.ops.SwiGLUBackward(p.used(a.gateUp), p.used(dGated), p.used(a.gateUp))
		p.linearBackward(l.gateUp, delta, a.gateUp, a.middle.normed, a)
		normBackward(a.middle, l.mlpGain)

		dAttended := p.shaped(p.dWide, a.attended.Cols)
		p.linearBackward(l.out, dAttended, delta, a.attended, a)
		if p.first > 0 { // the unscored tokens come back in
			p.ops.Zero(dAttended.Slice(0, p.first))
			p.first = 0
		}
		p.ops.AttendBackward(dQKV, dAttended, p.attention(a))
		p.rotate(dQKV, true)
		p.eachHeadNorm(l, a, dQKV, func(dx, raw kernels.Tensor, gain *Param) {
			p.ops.HeadNormBackward(dx, gain.Grad, raw, gain.Value, p.m.Eps)
		})
		p.linearBackward(l.qkv, delta, dQKV, a.entry.normed, a)
		normBackward(a.entry, l.attentionGain)
	}
	if p.m.embed.Grad.Present() {
		p.ops.GatherBackward(p.m.embed.Grad, delta, p.used(p.inputs.tokens))
	}
}

// restore computes again those of layer i's activations that were not kept.
func (p *Pass) restore(i int) {
	l, a := &p.m.layers[i], &p.layers[i]
	p.ops.AddNorm(p.norm(a.entry, l.attentionGain, a.entry.sum, kernels.Tensor{}))
	if p.capacity.Memory == KeepProducts {
		p.ops.AddNorm(p.norm(a.middle, l.mlpGain, a.entry.sum, a.mixed))
		p.ops.SwiGLU(p.used(a.gated), p.used(a.gateUp))
		return
	}
	p.layer(i, a, p.attend)
	if p.m.trained != nil {
		p.lower(p.m.trained, l.down, p.used(a.gated), a)
	}
}
