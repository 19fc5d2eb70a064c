package cpu

import (
	"math"
	"slices"

	"pathfinder/kernels"
)

func softmaxScale(dim int) float32 { return float32(1 / math.Sqrt(float64(dim))) }

var banned = slices.Repeat([]float32{kernels.Banned}, widestVector)

// sight says which columns the rows [from, to) of scores see: one sees those before
// first, each later one growth more, and none sees those in the gap.
type sight struct{ from, to, first, growth, gap, gapEnd int }

func (v *sight) seen(row int) int   { return v.first + (row-v.from)*v.growth }
func (v *sight) padded(row int) int { return kernels.RoundUp(v.seen(row), widestVector) }

// softmax sets weights to exp(scale*scores - shifts) where they are seen and to 0
// elsewhere, and totals to their sums. Each pass over a row waits long for the
// last one's result, so it takes all rows through one pass before the next.
func (w *worker) softmax(weights, scores *matrix, shifts, totals []float32, v *sight, scale float32) {
	for i := v.from; i < v.to; i++ {
		row := scores.floats(i)[:v.padded(i)]
		copy(row[v.gap:v.gapEnd], banned)
		copy(row[v.seen(i):], banned)
		clear(weights.bytes(i)[len(row)*weights.dtype.Size():])
	}
	for i := v.from; i < v.to; i++ {
		shifts[i] = w.greatest(scores.floats(i)[:v.padded(i)]) * scale
	}
	for i := v.from; i < v.to; i++ {
		row := scores.floats(i)[:v.padded(i)]
		if weights.dtype == kernels.BF16 {
			totals[i] = w.expNarrow(weights.halves(i)[:len(row)], row, scale, -shifts[i])
		} else {
			totals[i] = w.exp(weights.floats(i)[:len(row)], row, scale, -shifts[i])
		}
	}
}
