package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func near(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestKnownValues(t *testing.T) {
	low, high := Wilson(90, 150)
	near(t, "Wilson's low", low, 0.5200, 5e-5)
	near(t, "Wilson's high", high, 0.6750, 5e-5)
	near(t, "McNemar", McNemar(15, 5), 0.0414, 5e-5)
	near(t, "McNemar with no difference", McNemar(0, 0), 1, 0)
	for i, p := range Holm([]float64{0.04, 0.01, 0.03, 0.9}) {
		near(t, "Holm", p, []float64{0.09, 0.04, 0.09, 0.9}[i], 1e-12)
	}
	rho, _ := Spearman([]float64{1, 2, 3, 4, 5}, []float64{5, 6, 7, 8, 7})
	near(t, "Spearman", rho, 8/math.Sqrt(95), 1e-12)
	if _, ok := Spearman([]float64{1, 2}, []float64{3, 3}); ok {
		t.Error("a constant list has a correlation")
	}
}

// noisy returns n values around a mean, and a cluster for each.
func noisy(seed uint64, n int, mean float64) (values []float64, clusters []int) {
	random := rand.New(rand.NewPCG(seed, 1))
	for i := range n {
		values, clusters = append(values, mean+random.NormFloat64()), append(clusters, i)
	}
	return values, clusters
}

func width(m Mean) float64 {
	low, high := m.Interval()
	return high - low
}

func TestBothMethodsGiveTheTextbookWidth(t *testing.T) {
	for n, method := range map[int]string{900: Bootstrap, MaxResampled + 1: Normal} {
		values, clusters := noisy(1, n, 3)
		m := Means([][]float64{values}, clusters, 1)[0]
		near(t, method, width(m)*math.Sqrt(float64(n)), 2*z, 0.25)
		if m.Method != method {
			t.Errorf("%d rows take the method %s", n, m.Method)
		}
	}
}

func TestCopiesInAClusterAddNoCertainty(t *testing.T) {
	for _, n := range []int{50, MaxResampled + 1} {
		values, clusters := noisy(2, n, 0)
		once := Means([][]float64{values}, clusters, 1)[0]
		often := Means([][]float64{slices.Repeat(values, 4)}, slices.Repeat(clusters, 4), 1)[0]
		near(t, "the width", width(often), width(once), 1e-9)
	}
}

func TestPairingRemovesWhatRowsShare(t *testing.T) {
	for _, n := range []int{40, MaxResampled + 1} {
		values, clusters := noisy(3, n, 0)
		better := slices.Clone(values)
		for i := range better {
			better[i] += 0.01
		}
		means := Means([][]float64{better, values, make([]float64, n)}, clusters, 1)
		gain := means[0].Minus(means[1])
		near(t, "the gain", gain.Value, 0.01, 1e-9)
		near(t, "its width", width(gain), 0, 1e-9)
		near(t, "its p", gain.P(), 0, 0.001)
		near(t, "the width against a constant", width(means[2].Minus(means[1])), width(means[1]), 1e-9)
		near(t, "p against itself", means[1].Minus(means[1]).P(), 1, 0)
	}
}

func TestFewRowsProveLittle(t *testing.T) {
	near(t, "p of three rows", Means([][]float64{{1, 2, 3}}, []int{0, 1, 2}, 1)[0].P(), 0.25, 0)
	if m := Means([][]float64{{1, 2, math.NaN()}}, []int{0, 0, 1}, 1)[0]; m.Method != None || m.Value != 1.5 || m.Rows != 2 || m.P() != 1 {
		t.Errorf("one cluster gives %+v", m)
	}
}

func TestAFewValuesAmongManyRowsAreResampled(t *testing.T) {
	_, clusters := noisy(4, MaxResampled+1, 0)
	ours := slices.Repeat([]float64{math.NaN()}, len(clusters))
	theirs := slices.Clone(ours)
	copy(ours[7:], []float64{1, 2, 3})
	copy(theirs[7:], []float64{0, 1, 2})
	means := Means([][]float64{ours, theirs}, clusters, 1)
	near(t, "the width", width(means[0]), 2, 0)
	near(t, "the paired width", width(means[0].Minus(means[1])), 0, 1e-9)
	near(t, "p of three rows", means[0].Minus(means[1]).P(), 0.25, 0)
}

func TestNthIsSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.SampledFrom([]float64{-1, 0, 0.5, 1, 2, 7}), 1, 40).Draw(t, "values")
		k := rapid.IntRange(0, len(values)-1).Draw(t, "k")
		if want, got := slices.Sorted(slices.Values(values))[k], nth(values, k); got != want {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
