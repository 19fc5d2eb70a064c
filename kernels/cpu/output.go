package cpu

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"pathfinder/kernels"
)

// Ban implements kernels.Output.
func (*Backend) Ban(logits, ids, active kernels.Tensor) {
	for i, on := range items[int32](active) {
		for _, id := range items[int32](ids) {
			if on != 0 {
				items[float32](logits)[i*logits.Cols+int(id)] = kernels.Banned
			}
		}
	}
}

// logShare returns log(exp(logit*scale + shift) / total).
func logShare(logit, scale, shift, total float32) float32 {
	return float32(float64(logit)*float64(scale) + float64(shift) - math.Log(float64(total)))
}

// Score implements kernels.Output.
func (b *Backend) Score(s kernels.Scoring) {
	logits, dLogits, scale := matrixOf(s.Logits), matrixOf(s.DLogits), 1/s.Objective.Temperature
	b.eachRow(s.Logits, func(w *worker, i int) {
		row, target := logits.floats(i), items[int32](s.Targets)[i]
		logit, shift := row[target], -w.greatest(row)*scale
		total, moment := w.expMoment(row, row, scale, shift)
		stats, slope := s.Objective.Token(logShare(logit, scale, shift, total), items[kernels.TokenTerms](s.Terms)[i])
		stats.Entropy = float32(math.Log(float64(total))) - moment/total
		items[kernels.TokenStats](s.Stats)[i] = stats
		if !dLogits.present() {
			return
		}
		row[target] -= total
		if factor := -slope * scale / total; dLogits.dtype == kernels.BF16 {
			w.scaleBF16(dLogits.halves(i), row, factor)
		} else {
			w.scale(dLogits.floats(i), row, factor)
		}
	})
}

// Sample implements kernels.Output.
func (b *Backend) Sample(s kernels.Sampling) {
	logits, scale := matrixOf(s.Logits), 1/cmp.Or(s.Temperature, 1)
	b.eachRow(s.Logits, func(w *worker, i int) {
		row, p := logits.floats(i), w.rows[0].floats(logits.cols)
		top := w.greatest(row)
		total, _ := w.expMoment(p, row, scale, -top*scale) // summed as Score sums
		var token int
		if s.Temperature == 0 {
			token = max(slices.Index(row, top), 0)
		} else {
			kept := total
			if s.TopK > 0 {
				kept = w.truncate(p, func(count, _ float32) bool { return count < float32(s.TopK) })
			}
			if s.TopP < 1 {
				limit := s.TopP * kept
				kept = w.truncate(p, func(_, mass float32) bool { return mass < limit })
			}
			token = w.draw(p, items[float32](s.Uniform)[i]*kept)
		}
		items[int32](s.Tokens)[i] = int32(token)
		items[float32](s.LogProbs)[i] = logShare(row[token], scale, -top*scale, total)
	})
}

// truncate keeps each p for which the greater ones, by count and mass, are few
// enough, and returns their sum. Positive floats order as their bits do, so
// bisecting those finds the cut with no sort.
func (w *worker) truncate(p []float32, few func(count, mass float32) bool) float32 {
	least := sort.Search(int(math.Float32bits(2)), func(bits int) bool { return few(w.above(p, uint32(bits))) })
	return w.keepAbove(p, uint32(least-1))
}

// draw returns where the running sum of p first exceeds goal, or the last
// possible token if rounding leaves it short.
func (w *worker) draw(p []float32, goal float32) (token int) {
	const run = 256
	var passed, before float64
	start := 0
	for at := 0; at < len(p) && passed <= float64(goal); at += run {
		if mass := w.sum(p[at:min(at+run, len(p))]); mass > 0 {
			start, before, passed = at, passed, passed+float64(mass)
		}
	}
	for i := start; i < min(start+run, len(p)) && before <= float64(goal); i++ {
		if p[i] > 0 {
			token, before = i, before+float64(p[i])
		}
	}
	return token
}

// Advantages implements kernels.Output.
func (*Backend) Advantages(dst, rewards kernels.Tensor, scaling kernels.Scaling) {
	kernels.GroupAdvantages(items[float32](dst), items[float32](rewards), rewards.Cols, scaling)
}
