package model

import "pathfinder/kernels"

// linear sets y = x × weightᵀ + bias, plus each adapter that is on. Adapters go
// first, so that their small terms are added to the large one before rounding.
func (p *Pass) linear(l *linear, y, x kernels.Tensor, a *activations) {
	y, x = p.used(y), p.used(x)
	for n, adapter := range p.adapters {
		f, low := adapter.factors[l.index], p.lower(adapter, l, x, a)
		for i, module := range l.modules {
			p.ops.MatMul(module.Columns(y), f.down.Layout[i].Columns(low), module.Rows(f.up.Value),
				kernels.Product{TransposeB: true, Scale: adapter.scale(), Accumulate: n > 0})
		}
	}
	p.ops.MatMul(y, x, l.weight.Value, kernels.Product{TransposeB: true, Scale: 1, Accumulate: len(p.adapters) > 0})
	if l.bias != nil {
		p.ops.AddBias(y, l.bias.Value)
	}
}

// lower returns dropout(x) × downᵀ, which the trained adapter keeps in a.
func (p *Pass) lower(adapter *Adapter, l *linear, x kernels.Tensor, a *activations) kernels.Tensor {
	down := adapter.factors[l.index].down.Value
	low := p.used(p.shaped(p.spareLow, down.Rows))
	if adapter == p.m.trained {
		low, x = p.kept(l, a), p.masked(l, x)
	}
	p.ops.MatMul(low, x, down, kernels.Product{TransposeB: true, Scale: 1})
	return low
}

func (p *Pass) kept(l *linear, a *activations) kernels.Tensor {
	return p.used(a.low[l.index%linearsPerLayer])
}

// masked is dropout that leaves x as it is.
func (p *Pass) masked(l *linear, x kernels.Tensor) kernels.Tensor {
	if !p.dropped.Present() {
		return x
	}
	return p.dropout(l, p.used(p.shaped(p.dropped, x.Cols)), x)
}

// dropout returns x with the trained adapter's mask for l, written to
// into, or x itself if there is no dropout. The modules of a linear share a mask.
func (p *Pass) dropout(l *linear, into, x kernels.Tensor) kernels.Tensor {
	if p.m.trained.Dropout == 0 || len(p.batch.DropoutKeys) == 0 {
		return x
	}
	p.ops.Dropout(into, x, p.used(p.inputs.keys), kernels.Mix(uint32(l.index)), float32(p.m.trained.Dropout))
	return into
}

// linearBackward sets dx, and adds to the gradients of whatever is trained.
func (p *Pass) linearBackward(l *linear, dx, dy, x kernels.Tensor, a *activations) {
	dx, dy, x = p.used(dx), p.used(dy), p.used(x)
	for n, adapter := range p.adapters {
		f, trained := adapter.factors[l.index], adapter == p.m.trained
		dLow := p.used(p.shaped(p.spareLow, f.down.Value.Rows))
		for i, module := range l.modules {
			inner := f.down.Layout[i]
			p.ops.MatMul(inner.Columns(dLow), module.Columns(dy), module.Rows(f.up.Value), kernels.Product{Scale: adapter.scale()})
			if trained {
				p.addGradient(module.Rows(f.up.Grad), module.Columns(dy), inner.Columns(p.kept(l, a)), adapter.scale())
			}
		}
		p.ops.MatMul(dx, dLow, f.down.Value, kernels.Product{Scale: 1, Accumulate: n > 0})
		if trained { // it comes first, so its mask meets no other term of dx
			p.addGradient(f.down.Grad, dLow, p.masked(l, x), 1)
			p.dropout(l, dx, dx)
		}
	}
	p.ops.MatMul(dx, dy, l.weight.Value, kernels.Product{Scale: 1, Accumulate: len(p.adapters) > 0})
	p.addGradient(l.weight.Grad, dy, x, 1)
	if l.bias != nil && l.bias.Grad.Present() {
		p.ops.AddBiasBackward(l.bias.Grad, dy)
	}
}

// addGradient adds scale * dyᵀ × x to grad, unless that is left out.
func (p *Pass) addGradient(grad, dy, x kernels.Tensor, scale float32) {
	if grad.Present() {
		p.ops.MatMul(grad, dy, x, kernels.Product{TransposeA: true, Scale: scale, Accumulate: true})
	}
}
