package kerneltest

import (
	"math"
	"slices"

	"pathfinder/kernels"
)

type shape struct{ rows, cols int }

// shapes have ragged vector tails, and enough rows to be split between threads.
var shapes = []shape{{1, 8}, {3, 17}, {37, 72}, {130, 200}, {2, 3592}}

func storageChecks() []check {
	return slices.Concat(
		each("Convert", shapes, func(b *bench, s shape) func() {
			wide, narrow := b.normal(kernels.F32, s.rows, s.cols), b.within(0, b.output(b.p, s.rows, s.cols))
			back := b.within(0, b.output(kernels.F32, s.rows, s.cols))
			return func() {
				b.Convert(narrow, wide)
				b.Convert(back, narrow)
			}
		}),
		each("Zero", shapes, func(b *bench, s shape) func() {
			t := b.normal(b.p, s.rows+2, s.cols)
			return func() { b.Zero(t.Slice(1, s.rows)) }
		}),
		each("Record", shapes[:3], func(b *bench, s shape) func() {
			x, bias, next := b.normal(b.p, s.rows, s.cols), b.normal(b.p, 1, s.cols), b.normal(b.p, 1, s.cols)
			w, y := b.weights(24, s.cols), b.within(tolerances[b.p], b.output(kernels.F32, s.rows, 24))
			return func() {
				step := b.Record(func() {
					b.AddBias(x, bias)
					b.MatMul(y, x, w, kernels.Product{TransposeB: true, Scale: 1})
				})
				defer step.Free()
				step.Replay()
				b.Convert(bias, next)
				step.Replay()
			}
		}),
	)
}

func productChecks() (checks []check) {
	type size struct{ m, k, n int }
	sizes := []size{{1, 2, 1}, {5, 7, 3}, {16, 64, 128}, {13, 33, 70}, {200, 48, 136}, {7, 4300, 20}}
	for name, how := range map[string]kernels.Product{
		"AB": {Scale: 1}, "ABt": {TransposeB: true, Scale: 1}, "AtB": {TransposeA: true, Scale: 1},
	} {
		checks = append(checks, each("MatMul/"+name, sizes, func(b *bench, s size) func() {
			// Operands and results are views, one column in from each side.
			view := func(t kernels.Tensor) kernels.Tensor { return t.Columns(1, t.Cols-2) }
			left, right := shape{s.m, s.k}, shape{s.k, s.n}
			if how.TransposeA {
				left = shape{s.k, s.m}
			}
			if how.TransposeB {
				right = shape{s.n, s.k}
			}
			x, y, w := view(b.normal(b.p, left.rows, left.cols+2)), view(b.normal(b.p, right.rows, right.cols+2)), b.weights(right.rows, right.cols)
			added := how
			added.Accumulate, added.Scale = true, -0.25
			var calls []func()
			for _, d := range []kernels.DType{b.p, kernels.F32} {
				tolerance := max(tolerances[d], tolerances[b.p]/50) // tensor cores truncate their F32 sums
				set := view(b.within(tolerance, b.output(d, s.m, s.n+2)))
				sum := view(b.within(tolerance, b.normal(d, s.m, s.n+2)))
				calls = append(calls, func() { b.MatMul(set, x, y, how) }, func() { b.MatMul(sum, x, w, added) })
			}
			return func() {
				for _, call := range calls {
					call()
					b.Upload(w.Slice(0, 1), make([]byte, w.Slice(0, 1).Bytes())) // another layout must follow
				}
			}
		})...)
	}
	return checks
}

func layerChecks() []check {
	heads := []kernels.Heads{{Query: 1, Dim: 16}, {Query: 3, Dim: 64}, {Query: 2, Dim: 80}, {Query: 5, Dim: 128}}
	return slices.Concat(
		each("Gather", shapes, func(b *bench, s shape) func() {
			ids, table, dst := b.randomInts(s.rows, -1, 30), b.weights(30, s.cols), b.normal(b.p, s.rows, s.cols)
			wide, narrow := b.normal(kernels.F32, 30, s.cols), b.normal(b.p, 30, s.cols)
			return func() {
				b.GatherBackward(wide, dst, ids)
				b.GatherBackward(narrow, dst, ids)
				b.Gather(dst, table, ids)
			}
		}),
		each("AddBias", shapes, func(b *bench, s shape) func() {
			x, bias := b.normal(b.p, s.rows, s.cols), b.weights(1, s.cols)
			wide, narrow := b.normal(kernels.F32, 1, s.cols), b.normal(b.p, 1, s.cols)
			return func() {
				b.AddBiasBackward(wide, x)
				b.AddBiasBackward(narrow, x)
				b.AddBias(x, bias)
			}
		}),
		each("AddNorm", shapes, addNorm),
		each("AddNormBackward", shapes, func(b *bench, s shape) func() {
			n := kernels.Norm{Sum: b.normal(kernels.F32, s.rows, s.cols), Gain: b.weights(1, s.cols), Eps: 0.01}
			var grads []kernels.NormGrads
			for _, gain := range []kernels.Tensor{{}, b.normal(kernels.F32, 1, s.cols), b.normal(b.p, 1, s.cols)} {
				out := b.normal(b.p, s.rows, s.cols)
				grads = append(grads, kernels.NormGrads{Out: out, Delta: out, Sum: b.normal(kernels.F32, s.rows, s.cols), Gain: gain})
			}
			grads[0].Delta = b.output(b.p, s.rows, s.cols)
			return func() {
				for _, d := range grads {
					b.AddNormBackward(d, n)
				}
			}
		}),
		each("HeadNorm", heads, func(b *bench, h kernels.Heads) func() {
			width := h.Query * h.Dim
			view := func() kernels.Tensor { return b.normal(b.p, 70, width+2*h.Dim).Columns(h.Dim, width) }
			x, saved, gain := view(), view(), b.weights(1, h.Dim)
			dGains := []kernels.Tensor{{}, b.normal(kernels.F32, 1, h.Dim), b.normal(b.p, 1, h.Dim)}
			dxs := []kernels.Tensor{view(), view(), view()}
			return func() {
				b.HeadNorm(x, saved, gain, 0.01)
				for i, dx := range dxs {
					b.HeadNormBackward(dx, dGains[i], saved, gain, 0.01)
				}
			}
		}),
		each("RoPE", heads, func(b *bench, h kernels.Heads) func() {
			angles := b.fill(kernels.Working, kernels.F32, 70, h.Dim, func() float64 { return math.Sin(b.random.Float64() * 7) })
			x, dx := b.normal(b.p, 70, h.Width()+h.Dim), b.normal(b.p, 70, h.Width()+h.Dim)
			return func() {
				b.RoPE(x.Columns(0, h.Width()), angles, false)
				b.RoPE(dx.Columns(0, h.Width()), angles, true)
			}
		}),
		each("SwiGLU", shapes, func(b *bench, s shape) func() {
			// Cubes reach far enough to overflow a careless exponential.
			gateUp := b.fill(kernels.Working, b.p, s.rows, 2*s.cols, func() float64 { return 4 * math.Pow(b.random.NormFloat64(), 3) })
			dst, dDst, apart := b.output(b.p, s.rows, s.cols), b.normal(b.p, s.rows, s.cols), b.output(b.p, s.rows, 2*s.cols)
			return func() {
				b.SwiGLU(dst, gateUp)
				b.SwiGLUBackward(apart, dDst, gateUp)
				b.SwiGLUBackward(gateUp, dDst, gateUp)
			}
		}),
		each("Dropout", shapes, func(b *bench, s shape) func() {
			src, dst, keys := b.normal(b.p, s.rows, s.cols), b.output(b.p, s.rows, s.cols), b.randomInts(s.rows, -1<<29, 1<<29)
			return func() {
				b.Dropout(dst, src, keys, 0xdeadbeef, 0.3)
				b.Dropout(src, src, keys, 7, 0.05)
			}
		}),
	)
}

func addNorm(b *bench, s shape) func() {
	gain, delta := b.weights(1, s.cols), b.normal(b.p, s.rows, s.cols)
	residual, inPlace := b.normal(kernels.F32, s.rows, s.cols), b.normal(kernels.F32, s.rows, s.cols)
	norms := []kernels.Norm{
		{Residual: residual, Delta: delta, Sum: b.output(kernels.F32, s.rows, s.cols)},
		{Delta: delta, Sum: b.output(kernels.F32, s.rows, s.cols)},
		{Residual: residual, Sum: residual},
		{Residual: inPlace, Delta: delta, Sum: inPlace},
	}
	for i := range norms {
		norms[i].Out, norms[i].Gain, norms[i].Eps = b.output(b.p, s.rows, s.cols), gain, 0.01
	}
	return func() {
		for _, n := range norms {
			b.AddNorm(n)
		}
	}
}
