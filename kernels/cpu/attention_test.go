package cpu

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/sourcegraph/conc/panics"

	"pathfinder/kernels"
)

// It hangs if the other tasks wait for the turn of the one that failed.
func TestAPanicEndsAttentionsBackwardPass(t *testing.T) {
	b := open(instructionSets[len(instructionSets)-1], 3)
	defer b.Close()
	const tokens = 3 * backwardTokens
	h := kernels.Heads{Query: 1, KV: 1, Dim: 16}
	var block, short kernels.Block
	dQKV, qkv, out := block.New(kernels.F32, tokens, h.Width()), block.New(kernels.F32, tokens, h.Width()), block.New(kernels.F32, tokens, h.Dim)
	logSum := short.New(kernels.F32, 1, 1) // with the overhang, it has room for the early tokens only
	for _, each := range []*kernels.Block{&block, &short} {
		if err := each.Alloc(b); err != nil {
			t.Fatal(err)
		}
		defer each.Free()
	}
	a := kernels.Attend{Heads: h, QKV: qkv, Out: out, LogSum: logSum, Segments: kernels.Segments{List: []kernels.Segment{{Len: tokens}}}}
	if panics.Try(func() { b.AttendBackward(dQKV, out, a) }) == nil {
		t.Error("a LogSum of the wrong shape did not panic")
	}
}

func BenchmarkAttend(b *testing.B) {
	backend, err := Open()
	if err != nil {
		b.Fatal(err)
	}
	defer backend.Close()
	h, p := kernels.Heads{Query: 9, KV: 3, Dim: 64}, backend.Device().Precisions[0]
	for _, length := range []int{256, 512, 2048} {
		const tokens = 2048
		var block kernels.Block
		a := kernels.Attend{Heads: h, QKV: block.New(p, tokens, h.Width()), Out: block.New(p, tokens, h.Query*h.Dim), LogSum: block.New(kernels.F32, tokens, h.Query)}
		for start := 0; start < tokens; start += length {
			a.Segments.List = append(a.Segments.List, kernels.Segment{Start: int32(start), Len: int32(length)})
		}
		if err := block.Alloc(backend); err != nil {
			b.Fatal(err)
		}
		values := make([]float32, a.QKV.Len())
		for i := range values {
			values[i] = float32(rand.NormFloat64())
		}
		kernels.WriteFloats(backend, a.QKV, values)
		b.Run(fmt.Sprint(length), func(b *testing.B) {
			for b.Loop() {
				backend.Attend(a)
			}
			b.ReportMetric(2*float64(tokens*length*h.Query*h.Dim*b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
		})
		block.Free()
	}
}
