package model

import (
	"iter"

	"pathfinder/kernels"
)

// maxBanned bounds a model's stop ids.
const maxBanned = 256

// backwardRows is how many rows go back through the head together, in several chunks of logits. The way
// back costs more to start, and more again if it adds to the head's gradient.
func (m *Model) backwardRows(c Capacity) int {
	if m.Adapted() {
		return min(2*c.Logits, c.Tokens)
	}
	return min(4*c.Logits, c.Tokens)
}

// head is the output layer's working memory. Logits exist a chunk at a time.
type head struct {
	logits, dLogits       kernels.Tensor // [rows, vocabulary]
	targets, terms, stats kernels.Tensor // a row for each token
	banned, banning       kernels.Tensor
	bannedIDs             int
}

func (m *Model) newHead(block *kernels.Block, c Capacity) head {
	h := head{
		logits:  block.New(kernels.F32, c.Logits, m.Vocabulary),
		targets: block.New(kernels.I32, c.Tokens, 1), terms: block.New(kernels.F32, c.Tokens, 4), stats: block.New(kernels.F32, c.Tokens, 5),
		banned: block.New(kernels.I32, 1, maxBanned), banning: block.New(kernels.I32, c.Tokens, 1),
	}
	if c.Memory != ForwardOnly {
		h.dLogits = block.New(m.Precision, m.backwardRows(c), m.Vocabulary)
	}
	return h
}

// Ban rules ids out of the logits of the batch's last len(active) tokens, where
// active is not 0. It holds until the next Ban, and there may be no ids.
func (p *Pass) Ban(ids, active []int32) {
	ids = ids[:min(len(ids), maxBanned)]
	if p.head.bannedIDs = len(ids); len(ids) > 0 {
		kernels.Write(p.ops, p.head.banned.Columns(0, len(ids)), ids)
		kernels.Write(p.ops, p.head.banning.Slice(len(p.batch.Tokens)-len(active), len(active)), active)
	}
}

// Logits returns those of n tokens from start, after a forward pass. They are
// valid until the next call.
func (p *Pass) Logits(start, n int) kernels.Tensor {
	logits := p.head.logits.Slice(0, n)
	p.ops.MatMul(logits, p.final.normed.Slice(start, n), p.m.head.Value, kernels.Product{TransposeB: true, Scale: 1})
	if p.head.bannedIDs > 0 {
		p.ops.Ban(logits, p.head.banned.Columns(0, p.head.bannedIDs), p.head.banning.Slice(start, n))
	}
	return logits
}

// Targets is what the batch's last len(Tokens) tokens are scored on.
type Targets struct {
	Tokens    []int32 // the token that follows each
	Terms     []kernels.TokenTerms
	Objective kernels.Objective
}

// Score returns the stats of each target, after a forward pass.
func (p *Pass) Score(t Targets) ([]kernels.TokenStats, error) {
	return kernels.Read[kernels.TokenStats](p.ops, p.score(t, kernels.Tensor{}))
}

// Backward is Score after Forward, and adds the gradient of the sum of the
// losses to each Param's Grad.
func (p *Pass) Backward(t Targets) ([]kernels.TokenStats, error) {
	p.ops.Zero(p.used(p.delta))
	stats := p.score(t, p.head.dLogits)
	p.backward()
	return kernels.Read[kernels.TokenStats](p.ops, stats)
}

// score takes each chunk through the head and the loss, and back through the
// head if there is room for dLogits.
func (p *Pass) score(t Targets, dLogits kernels.Tensor) (stats kernels.Tensor) {
	h, count := &p.head, len(t.Tokens)
	first := len(p.batch.Tokens) - count
	kernels.Write(p.ops, h.targets.Slice(0, count), t.Tokens)
	kernels.Write(p.ops, h.terms.Slice(0, count), t.Terms)
	for at, n := range evenRuns(count, p.m.backwardRows(p.capacity)) {
		for i, rows := range evenRuns(n, p.capacity.Logits) {
			p.ops.Score(kernels.Scoring{
				Stats: h.stats.Slice(at+i, rows), DLogits: dLogits.Slice(i, rows), Logits: p.Logits(first+at+i, rows),
				Targets: h.targets.Slice(at+i, rows), Terms: h.terms.Slice(at+i, rows), Objective: t.Objective,
			})
		}
		if dLogits.Present() {
			p.ops.MatMul(p.delta.Slice(first+at, n), dLogits.Slice(0, n), p.m.head.Value, kernels.Product{Scale: 1})
			p.addGradient(p.m.head.Grad, dLogits.Slice(0, n), p.final.normed.Slice(first+at, n), 1)
		}
	}
	return h.stats.Slice(0, count)
}

// evenRuns yields the start and size of the fewest runs that cover n, none longer than most.
func evenRuns(n, most int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		size := kernels.CeilDiv(n, kernels.CeilDiv(n, most))
		for at := 0; at < n && yield(at, min(size, n-at)); {
			at += size
		}
	}
}
