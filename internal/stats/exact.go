// Package stats holds the intervals and tests of an evaluation. Every interval is a 95% one.
package stats

import (
	"cmp"
	"math"
	"slices"
)

const (
	tail = 0.025             // on each side of an interval
	z    = 1.959963984540054 // the normal quantile that leaves it
)

// Wilson is the interval of a share, for k of n rows.
func Wilson(k, n int) (low, high float64) {
	bound := func(k int) float64 {
		hits, rows := float64(k), float64(n)
		if k == 0 {
			return 0
		}
		return (hits + z*z/2 - z*math.Sqrt(hits*(rows-hits)/rows+z*z/4)) / (rows + z*z)
	}
	return bound(k), 1 - bound(n-k)
}

// McNemar is the exact two-sided p, given the rows that only one model gets right, and only the other.
func McNemar(wins, losses int) float64 {
	n, k := wins+losses, min(wins, losses)
	term := math.Exp(logFactorial(n) - logFactorial(k) - logFactorial(n-k) - float64(n)*math.Ln2)
	sum := 0.0
	for ; k >= 0; k-- {
		sum += term
		term *= float64(k) / float64(n-k+1)
	}
	return min(1, 2*sum)
}

func logFactorial(n int) float64 {
	value, _ := math.Lgamma(float64(n + 1))
	return value
}

// Holm corrects a family of p values for their number.
func Holm(p []float64) []float64 {
	corrected, highest := make([]float64, len(p)), 0.0
	for rank, i := range ascending(p) {
		highest = max(highest, min(1, float64(len(p)-rank)*p[i]))
		corrected[i] = highest
	}
	return corrected
}

// Spearman is the correlation of two lists' ranks, ties sharing their mean rank.
// There is none if either list is constant.
func Spearman(x, y []float64) (rho float64, ok bool) {
	rx, ry := centredRanks(x), centredRanks(y)
	spread := math.Sqrt(dot(rx, rx) * dot(ry, ry))
	if spread == 0 {
		return 0, false
	}
	return dot(rx, ry) / spread, true
}

func centredRanks(values []float64) []float64 {
	order, ranks := ascending(values), make([]float64, len(values))
	for start, end := 0, 1; start < len(order); start, end = end, end+1 {
		for end < len(order) && values[order[end]] == values[order[start]] {
			end++
		}
		for _, i := range order[start:end] {
			ranks[i] = float64(start+end-len(order)) / 2
		}
	}
	return ranks
}

// ascending lists the positions of values from the least to the greatest.
func ascending(values []float64) []int {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(values[a], values[b]) })
	return order
}

// dot keeps four sums, so that no addition waits for the one before.
func dot(x, y []float64) float64 {
	var a, b, c, d float64
	for y = y[:len(x)]; len(x) >= 4 && len(y) >= 4; x, y = x[4:], y[4:] {
		a, b, c, d = a+x[0]*y[0], b+x[1]*y[1], c+x[2]*y[2], d+x[3]*y[3]
	}
	for i := range x {
		a += x[i] * y[i]
	}
	return a + b + c + d
}
