package cpu

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pathfinder/kernels"
)

// Small integers add up exactly in any order, so every instruction set must give
// the same result, at each number of rows and on both sides of a vector of steps.
func TestTilesAreExactOnIntegers(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, set := range instructionSets {
		for trial := 0; set.present && trial < 400; trial++ {
			w := &worker{instructionSet: set}
			integers := func(d kernels.DType, rows, cols int) matrix {
				m, values := new(scratch).matrix(d, rows, cols), make([]float32, cols)
				for i := range rows {
					for j := range values {
						values[j] = float32(random.IntN(31) - 15)
					}
					w.write(m, i, values)
				}
				return m
			}
			packed := func(m matrix) panels {
				p := set.layout(m.dtype, m.rows, m.cols).in(new(scratch))
				w.pack(p, m)
				return p
			}
			types := [][2]kernels.DType{{kernels.F32, kernels.F32}, {kernels.BF16, kernels.F32}, {kernels.BF16, kernels.BF16}}[trial%3]
			rows, depth, cols := 1+random.IntN(2*tileRows), (1+random.IntN(35))*perWord(types[0]), 1+random.IntN(set.width+2)
			x, y, dst := integers(types[0], rows, depth), integers(types[0], depth, cols), integers(types[1], rows, cols)
			accumulate := trial%2 == 0

			want := new(scratch).matrix(dst.dtype, rows, cols)
			for i := range rows {
				sums := make([]float32, cols)
				if accumulate {
					copy(sums, w.read(0, dst, i))
				}
				for k, factor := range w.read(0, x, i) {
					lanes(0).add(sums, sums, w.read(1, y, k), factor)
				}
				w.write(want, i, sums)
			}
			w.multiply(dst, x.left(), packed(y), accumulate)
			for i := range rows {
				if got, want := w.read(0, dst, i), w.read(1, want, i); !slices.Equal(got, want) {
					t.Fatalf("%s, %v, %d × %d × %d, row %d: got %v, want %v", set.name, types, rows, depth, cols, i, got, want)
				}
			}
		}
	}
}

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
