package cpu

import (
	"testing"

	"pathfinder/kernels"
)

// Plain Go widens each BF16 at every use, so only there is F32 the faster.
func TestTheDefaultPrecision(t *testing.T) {
	want := map[string]kernels.DType{"avx512bf16": kernels.BF16, "avx512": kernels.BF16, "avx2": kernels.BF16, "neon": kernels.BF16, "portable": kernels.F32}
	for _, set := range instructionSets {
		b := open(set, 1)
		if got := b.Device().Precisions[0]; got != want[set.name] {
			t.Errorf("%s prefers %v, want %v", set.name, got, want[set.name])
		}
		b.Close()
	}
}
