package kerneltest

import (
	"math"
	"slices"

	"pathfinder/kernels"
)

// encoderChecks cover what only the frozen networks use, and their odd sizes.
func encoderChecks() []check {
	heads := append([]kernels.Heads{{Query: 2, KV: 2, Dim: 80}}, attentionHeads...)
	return slices.Concat(
		each("LayerNorm", shapes, layerNorm),
		each("GELU", shapes, gelu),
		each("AttendWhole", heads, attendWhole),
	)
}

func layerNorm(b *bench, s shape) func() {
	gain, bias, offset := b.weights(1, s.cols), b.weights(1, s.cols), b.weights(1, s.cols)
	norms := []kernels.Norm{
		{Bias: bias},
		{Offset: offset},
		{Offset: offset, Bias: bias},
		{Offset: offset, Bias: bias, Carry: true, Delta: b.normal(b.p, s.rows, s.cols)},
	}
	for i := range norms {
		stream := b.fill(kernels.Working, kernels.F32, s.rows, s.cols, func() float64 { return 2 + b.random.NormFloat64() })
		n := &norms[i]
		n.Out, n.Sum, n.Residual, n.Gain, n.Eps = b.output(b.p, s.rows, s.cols), stream, stream, gain, 0.01
	}
	return func() {
		for _, n := range norms {
			b.AddNorm(n)
		}
	}
}

func gelu(b *bench, s shape) func() {
	bias := b.weights(1, s.cols)
	// The curves differ most near 0, and cubes reach far enough to overflow an exponential.
	cube := func() float64 { return 4 * math.Pow(b.random.NormFloat64(), 3) }
	inputs := func() []kernels.Tensor {
		return []kernels.Tensor{b.normal(b.p, s.rows, s.cols), b.fill(kernels.Working, b.p, s.rows, s.cols, cube)}
	}
	curves := [][]kernels.Tensor{kernels.Erf: inputs(), kernels.Tanh: inputs()}
	return func() {
		for curve, tensors := range curves {
			for _, x := range tensors {
				b.GELU(x, bias, kernels.Curve(curve))
			}
		}
	}
}

func attendWhole(b *bench, h kernels.Heads) func() {
	var list []kernels.Segment
	var n int32
	for _, length := range []int32{64, 1, 131, 16, 5} {
		list, n = append(list, kernels.Segment{Start: n, Len: length}), n+length
	}
	a := kernels.Attend{
		Heads:    h,
		Segments: kernels.Segments{List: list, Table: b.ints(4, kernels.Cast[int32](list)...)},
		QKV:      b.normal(b.p, int(n), h.Width()),
		Out:      b.within(attentionTolerance(b.p), b.output(b.p, int(n), h.Query*h.Dim)),
	}
	return func() { b.AttendWhole(a) }
}
