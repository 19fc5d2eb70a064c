package modeltest

import (
	"math"
	"testing"
)

// Within fails unless ‖got - want‖ is at most a share of ‖want‖. Roundings to BF16
// can add up in any one element, so this is tighter than a bound on each.
func Within(t testing.TB, name string, got, want []float32, share float64) {
	t.Helper()
	var gap, size float64
	for i, w := range want {
		gap, size = math.Hypot(gap, float64(got[i]-w)), math.Hypot(size, float64(w))
	}
	if !(gap <= share*size) || size == 0 {
		t.Errorf("%s is off by %.3g of %.3g, want at most %g of it", name, gap, size, share)
	}
}
