package encoder

import (
	"iter"

	"pathfinder/kernels"
)

// pass is what a run of the layers needs besides t.stream.
type pass struct {
	rows int
	// delta, [rows, hidden], and offset, [1, hidden], are added to the stream first. Both are optional.
	delta, offset kernels.Tensor
	angles        kernels.Tensor // for RoPE; optional
	segments      func(layer int) kernels.Segments
}

// run takes t.stream through the layers, and returns it after the last norm.
func (t *transformer) run(p pass) kernels.Tensor {
	stream, x := t.stream.Slice(0, p.rows), t.normed.Slice(0, p.rows)
	// A product's bias waits for the norm after it, which reads the whole stream anyway.
	normalize := func(n norm, delta, offset kernels.Tensor) {
		t.ops.AddNorm(kernels.Norm{
			Out: x, Sum: stream, Residual: stream, Delta: delta, Offset: offset,
			Gain: n.gain, Bias: n.bias, Eps: t.eps, Carry: t.normAfter,
		})
	}
	addAndNormalize := func(l linear, y kernels.Tensor, n norm) {
		t.ops.MatMul(stream, y, l.weight, kernels.Product{TransposeB: true, Scale: 1, Accumulate: true})
		normalize(n, kernels.Tensor{}, l.bias)
	}
	normalize(t.norms[0], p.delta, p.offset)
	for i, l := range t.stack {
		addAndNormalize(l.out, t.attention(l, x, p.angles, p.segments(i)), t.norms[2*i+1])
		addAndNormalize(l.down, t.activation(l, x), t.norms[2*i+2])
	}
	return x
}

func (t *transformer) attention(l layer, x, angles kernels.Tensor, segments kernels.Segments) kernels.Tensor {
	qkv, out := t.project(t.wide, x, l.qkv.weight), t.narrow.Reshape(x.Rows, t.hidden)
	t.ops.AddBias(qkv, l.qkv.bias)
	if angles.Present() {
		t.ops.RoPE(qkv.Columns(0, 2*t.hidden), angles, false)
	}
	heads := kernels.Heads{Query: t.heads, KV: t.heads, Dim: t.headDim()}
	t.ops.AttendWhole(kernels.Attend{Out: out, QKV: qkv, Heads: heads, Segments: segments})
	return out
}

// activation is the MLP up to its last product.
func (t *transformer) activation(l layer, x kernels.Tensor) kernels.Tensor {
	up := t.project(t.wide, x, l.up.weight)
	if !t.gated {
		t.ops.GELU(up, l.up.bias, t.curve)
		return up
	}
	out := t.narrow.Reshape(x.Rows, up.Cols/2)
	t.ops.AddBias(up, l.up.bias)
	t.ops.SwiGLU(out, up)
	return out
}

// project returns x × weightᵀ, in the memory of into.
func (t *transformer) project(into, x, weight kernels.Tensor) kernels.Tensor {
	y := into.Reshape(x.Rows, weight.Rows)
	t.ops.MatMul(y, x, weight, kernels.Product{TransposeB: true, Scale: 1})
	return y
}

// lookUp returns rows of a table, in the memory of t.narrow.
func (t *transformer) lookUp(table kernels.Tensor, rows []int32) kernels.Tensor {
	ids, found := t.ids.Slice(0, len(rows)), t.narrow.Reshape(len(rows), table.Cols)
	kernels.Write(t.ops, ids, rows)
	t.ops.Gather(found, table, ids)
	return found
}

// cut makes segments of the given lengths. A pass may have two cuts, in slots 0 and 1.
func (t *transformer) cut(slot int, lengths []int) kernels.Segments {
	s := kernels.Segments{Table: t.table.Slice(slot*t.capacity, len(lengths))}
	var start int32
	for _, n := range lengths {
		s.List = append(s.List, kernels.Segment{Start: start, Len: int32(n)})
		start += int32(n)
	}
	kernels.Write(t.ops, s.Table, s.List)
	return s
}

// passes yields the bounds of each run of sequences that fits in one pass. Each fits alone.
func (t *transformer) passes(lengths []int) iter.Seq2[int, int] {
	return func(yield func(from, to int) bool) {
		for from, to := 0, 0; from < len(lengths); from = to {
			for rows := 0; to < len(lengths) && rows+lengths[to] <= t.capacity; to++ {
				rows += lengths[to]
			}
			if !yield(from, to) {
				return
			}
		}
	}
}
