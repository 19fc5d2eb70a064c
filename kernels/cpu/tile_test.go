package cpu

import (
	"fmt"
	"testing"

	"pathfinder/kernels"
)

// BenchmarkTile times one thread on operands that stay in its caches.
func BenchmarkTile(b *testing.B) {
	const rows, cols = 96, 128
	for _, set := range instructionSets {
		for _, p := range []kernels.DType{kernels.BF16, kernels.F32} {
			for _, depth := range []int{64, 576} {
				b.Run(fmt.Sprint(set.name, "/", p, "/", depth), func(b *testing.B) {
					if !set.present {
						b.Skip("this machine lacks the instruction set")
					}
					var space [3]scratch
					w := &worker{instructionSet: set}
					x, y, dst := space[0].matrix(p, rows, depth), set.layout(p, depth, cols).in(&space[1]), space[2].matrix(p, rows, cols)
					for b.Loop() {
						w.multiply(dst, x.left(), y, false)
					}
					b.ReportMetric(2*float64(rows*depth*cols*b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
				})
			}
		}
	}
}
