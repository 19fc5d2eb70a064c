package cpu

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"pathfinder/kernels"
)

// The same calls are made on weights, which products pack where they lie, and on
// working memory, which stays as rows. Every result must be the same to the bit.
func TestPackedWeightsActAsRows(t *testing.T) {
	for _, set := range instructionSets {
		for _, p := range []kernels.DType{kernels.BF16, kernels.F32} {
			t.Run(fmt.Sprint(set.name, "/", p), func(t *testing.T) {
				if !set.present {
					t.Skip("this machine lacks the instruction set")
				}
				b := open(set, 2)
				defer b.Close()
				want := useAtRandom(t, b, p, kernels.Working)
				for i, got := range useAtRandom(t, b, p, kernels.Weights) {
					if !slices.Equal(got, want[i]) {
						t.Fatalf("call %d differs", i)
					}
				}
			})
		}
	}
}

func useAtRandom(t *testing.T, b *Backend, p kernels.DType, use kernels.Use) (results [][]byte) {
	const rows, cols, tokens = 150, 82, 3
	weights, work := &kernels.Block{Use: use}, &kernels.Block{}
	all, ids := weights.New(p, rows, cols), work.New(kernels.I32, tokens, 1)
	x, y, out := work.New(p, tokens, cols), work.New(p, tokens, rows), work.New(p, tokens, rows)
	state := func() kernels.Tensor { return work.New(kernels.F32, rows, cols) }
	master, grad, m, v := state(), state(), state(), state()
	for _, block := range []*kernels.Block{weights, work} {
		if err := block.Alloc(b); err != nil {
			t.Fatal(err)
		}
		defer block.Free()
	}
	random := rand.New(rand.NewPCG(1, 2))
	fill := func(t kernels.Tensor) {
		values := make([]float32, t.Len())
		for i := range values {
			values[i] = random.Float32() - 0.5
		}
		kernels.WriteFloats(b, t, values)
	}
	for _, t := range []kernels.Tensor{all, x, y, master} {
		fill(t)
	}
	parts := []kernels.Tensor{all, all, all.Slice(0, 64), all.Slice(64, 86), all.Slice(60, 9)}
	for range 200 {
		w, result := parts[random.IntN(len(parts))], out
		switch random.IntN(8) {
		case 0:
			b.MatMul(out.Columns(0, cols), y.Columns(0, w.Rows), w, kernels.Product{Scale: 1})
		case 1:
			kernels.Write(b, ids, []int32{0, random.Int32N(int32(w.Rows)), int32(w.Rows - 1)})
			b.Gather(out.Reshape(tokens, cols), w, ids)
		case 2:
			fill(w)
		case 3:
			result = w
		case 4:
			fill(grad)
			b.AdamW(kernels.Update{
				Weight: w, Master: []kernels.Tensor{{}, master}[random.IntN(2)].Slice(0, w.Rows),
				Grad: grad.Slice(0, w.Rows), M: m.Slice(0, w.Rows), V: v.Slice(0, w.Rows), GradScale: 1, Rate: 0.1, Eps: 1e-8, Step: 1,
			})
		default:
			b.MatMul(out.Columns(0, w.Rows), x, w, kernels.Product{TransposeB: true, Scale: 1})
		}
		got, err := kernels.Read[byte](b, result)
		if err != nil {
			t.Fatal(err)
		}
		results = append(results, got)
	}
	return results
}
