package model

import "pathfinder/kernels"

// Memory says what a pass keeps for its backward half.
type Memory int

// From the least memory to the most.
const (
	ForwardOnly  Memory = iota
	Recompute           // each layer's input; the rest is computed again
	KeepProducts        // that, and what products and attention give; norms and SwiGLU are cheap to compute again
	KeepAll
)

// Capacity is the most that a Pass takes at once.
type Capacity struct {
	Tokens int
	Logits int // rows of them that exist at a time
	Memory Memory
}

// Pass is the working memory for running a Model on one batch after another.
type Pass struct {
	m        *Model
	ops      kernels.Backend
	capacity Capacity

	batch    Batch
	first    int        // of the rows that are being computed
	adapters []*Adapter // those that are switched on
	inputs   inputs
	layers   []activations
	final    stream
	delta    kernels.Tensor // [tokens, hidden]: what a block adds to the residual, or its gradient
	spareLow kernels.Tensor // [tokens, modules*rank]
	dropped  kernels.Tensor // [tokens, in]: a linear's input after dropout
	head     head

	dSum  kernels.Tensor // F32 [tokens, hidden]: the residual's gradient
	dWide kernels.Tensor // [tokens, mlp or q]
	dQKV  kernels.Tensor
}

// stream is the residual where a block reads it.
type stream struct {
	sum    kernels.Tensor // F32 [tokens, hidden]
	normed kernels.Tensor
}

// activations is what a layer computes.
type activations struct {
	entry, middle    stream
	qkv, rawQK       kernels.Tensor // rawQK is from before the head norm
	attended, logSum kernels.Tensor
	mixed            kernels.Tensor // what attention adds to the residual
	gateUp, gated    kernels.Tensor
	low              [linearsPerLayer]kernels.Tensor // the trained adapter's inner values
}

const linearsPerLayer = 4

// NewPass plans a pass in block. Add any adapter first.
func (m *Model) NewPass(block *kernels.Block, c Capacity) *Pass {
	p := &Pass{m: m, ops: m.Backend, capacity: c}
	rows := func(d kernels.DType, cols int) kernels.Tensor { return block.New(d, c.Tokens, cols) }
	h, q := m.Heads, m.Heads.Query*m.Heads.Dim
	newStream := func() stream { return stream{rows(kernels.F32, m.Hidden), rows(m.Precision, m.Hidden)} }
	// apart gives a its own memory for all that KeepProducts keeps.
	apart := func(a activations) activations {
		a.entry.sum, a.mixed = rows(kernels.F32, m.Hidden), rows(m.Precision, m.Hidden)
		a.qkv, a.attended, a.logSum = rows(m.Precision, h.Width()), rows(m.Precision, q), rows(kernels.F32, h.Query)
		a.gateUp = rows(m.Precision, 2*m.MLP)
		if m.HeadNorm {
			a.rawQK = rows(m.Precision, q+h.KV*h.Dim)
		}
		if m.trained != nil {
			for i := range a.low {
				a.low[i] = rows(m.Precision, m.trained.factors[i].down.Value.Rows)
			}
		}
		return a
	}
	newActivations := func() activations {
		return apart(activations{entry: stream{normed: rows(m.Precision, m.Hidden)}, middle: newStream(), gated: rows(m.Precision, m.MLP)})
	}
	p.layers = []activations{newActivations()}
	for len(p.layers) < m.Layers {
		a := p.layers[0]
		switch c.Memory {
		case Recompute:
			a.entry.sum = rows(kernels.F32, m.Hidden)
		case KeepProducts:
			a = apart(a)
		case KeepAll:
			a = newActivations()
		}
		p.layers = append(p.layers, a)
	}
	p.inputs, p.head = m.newInputs(block, c.Tokens), m.newHead(block, c)
	p.final, p.delta = newStream(), rows(m.Precision, m.Hidden)
	var lowest int
	for _, a := range m.adapters() {
		lowest = max(lowest, a.factors[0].down.Value.Rows)
	}
	p.spareLow = rows(m.Precision, lowest)
	if c.Memory != ForwardOnly {
		p.dSum, p.dWide, p.dQKV = rows(kernels.F32, m.Hidden), rows(m.Precision, max(m.MLP, q)), rows(m.Precision, h.Width())
		if m.trained != nil {
			p.dropped = rows(m.Precision, max(m.MLP, q, m.Hidden))
		}
	}
	return p
}

// used returns the rows that are being computed, of a t that starts at the batch's first token.
func (p *Pass) used(t kernels.Tensor) kernels.Tensor {
	return t.Slice(p.first, len(p.batch.Tokens)-p.first)
}

// shaped returns a row of cols for each token, in t's memory.
func (p *Pass) shaped(t kernels.Tensor, cols int) kernels.Tensor {
	return t.Reshape(len(p.batch.Tokens), cols)
}
