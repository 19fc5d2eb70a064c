package cpu

import (
	"math"
	"slices"

	"pathfinder/kernels"
)

func (w *worker) inverseRMS(x []float32, eps float32) float32 {
	return inverseRoot(w.dot(x, x)/float32(len(x)) + eps)
}

func inverseRoot(x float32) float32 { return float32(1 / math.Sqrt(float64(x))) }

// normSlopes turns normMoments of n elements into normGradient's factors.
func normSlopes(squares, moment float32, n int, eps float32) (scale, pull float32) {
	scale = inverseRoot(squares/float32(n) + eps)
	return scale, -moment * scale * scale * scale / float32(n)
}

// normBackward adds to dx the gradient of x, from d, that of rmsnorm(x)*gain, and copies the sum to dst.
func (w *worker) normBackward(dst, dx, dGain, d, x, gain []float32, eps float32) {
	squares, moment := w.normMoments(d, x, gain)
	scale, pull := normSlopes(squares, moment, len(x), eps)
	w.normGradient(dst, dx, dGain, d, x, gain, scale, pull)
}

// AddNorm implements kernels.Layers.
func (b *Backend) AddNorm(n kernels.Norm) {
	out, sums, residual, delta, gain := matrixOf(n.Out), matrixOf(n.Sum), matrixOf(n.Residual), matrixOf(n.Delta), b.vector(n.Gain)
	offset, bias := b.vectorIn(2, n.Offset), b.vectorIn(3, n.Bias)
	b.eachRow(n.Out, func(w *worker, i int) {
		sum := sums.floats(i)
		switch {
		case !delta.present():
			w.write(sums, i, residual.floats(i))
		case !residual.present():
			w.write(sums, i, w.read(0, delta, i))
		case delta.dtype == kernels.BF16:
			w.addBF16(sum, residual.floats(i), delta.halves(i), 1)
		default:
			w.add(sum, residual.floats(i), delta.floats(i), 1)
		}
		if offset != nil {
			w.add(sum, sum, offset, 1)
		}
		switch {
		case bias != nil:
			normed := sum
			if !n.Carry {
				normed = w.blank(0, out, i)
			}
			squares := w.center(normed, sum, w.sum(sum)/float32(len(sum)))
			w.affine(normed, gain, bias, inverseRoot(squares/float32(len(sum))+n.Eps))
			w.write(out, i, normed)
		case out.dtype == kernels.BF16:
			w.productBF16(out.halves(i), sum, gain, w.inverseRMS(sum, n.Eps))
		default:
			w.product(out.floats(i), sum, gain, w.inverseRMS(sum, n.Eps))
		}
	})
}

// AddNormBackward implements kernels.Layers.
func (b *Backend) AddNormBackward(d kernels.NormGrads, n kernels.Norm) {
	dOut, dSum, dDelta, sums, gain := matrixOf(d.Out), matrixOf(d.Sum), matrixOf(d.Delta), matrixOf(n.Sum), b.vector(n.Gain)
	b.sumRows(d.Gain, dOut.rows, len(gain), func(w *worker, i int, dGain []float32) {
		x := sums.floats(i)
		if dOut.dtype == kernels.F32 {
			w.normBackward(dDelta.floats(i), dSum.floats(i), dGain, dOut.floats(i), x, gain, n.Eps)
			return
		}
		squares, moment := w.normMomentsBF16(dOut.halves(i), x, gain)
		scale, pull := normSlopes(squares, moment, len(x), n.Eps)
		w.normGradientBF16(dDelta.halves(i), dSum.floats(i), dGain, dOut.halves(i), x, gain, scale, pull)
	})
}

// HeadNorm implements kernels.Layers.
func (b *Backend) HeadNorm(x, saved, gain kernels.Tensor, eps float32) {
	m, before, gains := matrixOf(x), matrixOf(saved), b.vector(gain)
	b.eachRow(x, func(w *worker, i int) {
		copy(before.bytes(i), m.bytes(i))
		row := w.read(0, m, i)
		for head := range slices.Chunk(row, len(gains)) {
			w.product(head, head, gains, w.inverseRMS(head, eps))
		}
		w.write(m, i, row)
	})
}

// HeadNormBackward implements kernels.Layers.
func (b *Backend) HeadNormBackward(dx, dGain, saved, gain kernels.Tensor, eps float32) {
	m, before, gains := matrixOf(dx), matrixOf(saved), b.vector(gain)
	b.sumRows(dGain, dx.Rows, len(gains), func(w *worker, i int, sums []float32) {
		d, x, result := w.read(0, m, i), w.read(1, before, i), w.rows[2].floats(m.cols)
		clear(result)
		for at := 0; at < len(d); at += len(gains) {
			end := at + len(gains)
			w.normBackward(result[at:end], result[at:end], sums, d[at:end], x[at:end], gains, eps)
		}
		w.write(m, i, result)
	})
}
