package cpu

import (
	"math"

	"pathfinder/kernels"
)

// pieceSize is how many elements of a parameter a worker takes at once.
const pieceSize = 4096

func pieces(t kernels.Tensor) int { return kernels.CeilDiv(t.Len(), pieceSize) }

// piece returns piece i of m, which is not a view, as a matrix of one row.
func (m *matrix) piece(i int) matrix {
	return m.columns(i*pieceSize, min(pieceSize, m.rows*m.cols-i*pieceSize))
}

// SumSquares implements kernels.Optimizer.
func (b *Backend) SumSquares(dst, t kernels.Tensor) {
	m, sums := matrixOf(t), b.shared[0].floats(pieces(t))
	b.pool.each(len(sums), pieceSize, func(w *worker, i int) {
		values := w.read(0, m.piece(i), 0)
		sums[i] = w.dot(values, values)
	})
	var total float64
	for _, sum := range sums {
		total += float64(sum)
	}
	items[float32](dst)[0] = float32(total)
}

// AdamW implements kernels.Optimizer.
func (b *Backend) AdamW(u kernels.Update) {
	if u.Master.Present() {
		discard(u.Weight)
	}
	weight, grads := matrixOf(u.Weight), matrixOf(u.Grad)
	state := [3]matrix{weight, matrixOf(u.M), matrixOf(u.V)}
	if u.Master.Present() {
		state[0] = matrixOf(u.Master)
	}
	first, second := u.Corrections()
	unbias, step := float32(1/math.Sqrt(second)), float32(-float64(u.Rate)/first)
	b.pool.each(pieces(u.Weight), pieceSize, func(w *worker, i int) {
		var values [3][]float32
		for n := range state {
			values[n] = w.read(n, state[n].piece(i), 0)
		}
		grad := grads.piece(i)
		w.adam(values[0], values[1], values[2], w.read(3, grad, 0), u.GradScale, u.Beta1, u.Beta2, unbias, u.Eps, step, 1-u.Rate*u.Shrink)
		clear(grad.bytes(0))
		for n := range state {
			if to := state[n].piece(i); to.dtype == kernels.BF16 {
				w.narrowStochastic(to.halves(0), values[n], kernels.Mix(u.Key+uint32(n))+uint32(i*pieceSize)*kernels.NoiseStride)
			}
		}
		if u.Master.Present() {
			w.write(weight.piece(i), 0, values[0])
		}
	})
}
