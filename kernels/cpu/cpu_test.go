package cpu

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"pathfinder/kernels"
	"pathfinder/kernels/kerneltest"
)

func TestConformance(t *testing.T) {
	for _, set := range instructionSets {
		t.Run(set.name, func(t *testing.T) {
			if !set.present {
				t.Skip("this machine lacks the instruction set")
			}
			b := open(set, 3)
			defer b.Close()
			kerneltest.Run(t, b)
		})
	}
}

func TestForcedInstructions(t *testing.T) {
	t.Setenv("PF_CPU", "portable")
	b, err := Open()
	if err != nil || !strings.HasSuffix(b.Device().Name, "portable") {
		t.Fatalf("Open() = %v, %v", b, err)
	}
	defer b.Close()
	t.Setenv("PF_CPU", "sse")
	if _, err := Open(); err == nil || !strings.Contains(err.Error(), "portable") {
		t.Errorf("an unknown set gave %v, want the ones present", err)
	}
}

func BenchmarkMatMul(b *testing.B) {
	backend, err := Open()
	if err != nil {
		b.Fatal(err)
	}
	defer backend.Close()
	for _, p := range backend.Device().Precisions {
		for _, size := range [][3]int{{1024, 576, 3072}, {1024, 1536, 576}, {512, 576, 49152}, {16, 576, 49152}} {
			tokens, in, out := size[0], size[1], size[2]
			work, weights := &kernels.Block{}, &kernels.Block{Use: kernels.Weights}
			x, y, w, dW := work.New(p, tokens, in), work.New(p, tokens, out), weights.New(p, out, in), work.New(kernels.F32, out, in)
			for _, block := range []*kernels.Block{work, weights} {
				if err := block.Alloc(backend); err != nil {
					b.Fatal(err)
				}
			}
			for _, t := range []kernels.Tensor{x, y, w} {
				values := make([]float32, t.Len())
				for i := range values {
					values[i] = (rand.Float32() - 0.5) / 16
				}
				kernels.WriteFloats(backend, t, values)
			}
			time := func(name string, dst, left, right kernels.Tensor, how kernels.Product) {
				b.Run(fmt.Sprint(p, "/", size, "/", name), func(b *testing.B) {
					for b.Loop() {
						backend.MatMul(dst, left, right, how)
					}
					b.ReportMetric(2*float64(tokens*in*out*b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
				})
			}
			time("forward", y, x, w, kernels.Product{TransposeB: true, Scale: 1})
			time("dx", x, y, w, kernels.Product{Scale: 1})
			time("dw", dW, y, x, kernels.Product{TransposeA: true, Scale: 1, Accumulate: true})
			work.Free()
			weights.Free()
		}
	}
}
