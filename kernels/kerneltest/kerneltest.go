// Package kerneltest checks a kernels.Backend against the reference.
package kerneltest

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"pathfinder/kernels"
	"pathfinder/kernels/ref"
)

// check makes its tensors on a bench, and returns the calls to make on them.
type check struct {
	name  string
	setUp func(b *bench) (calls func())
}

// Run checks every operation of backend, in each precision that it supports.
func Run(t *testing.T, backend kernels.Backend) { run(t, backend, false) }

// RunApart is Run with each tensor in an allocation of exactly its size, where a
// memory checker sees any access past its end.
func RunApart(t *testing.T, backend kernels.Backend) { run(t, backend, true) }

func run(t *testing.T, backend kernels.Backend, apart bool) {
	for _, precision := range backend.Device().Precisions {
		for _, c := range slices.Concat(storageChecks(), productChecks(), layerChecks(), attentionChecks(), encoderChecks(), outputChecks(), optimizerChecks(), extremeChecks()) {
			t.Run(fmt.Sprint(precision, "/", c.name), func(t *testing.T) {
				want := c.run(t, ref.Backend{}, precision, apart)
				for i, got := range c.run(t, backend, precision, apart) {
					got.compare(t, i, want[i])
				}
			})
		}
	}
}

// bench hands out the same seeded tensors on any backend. All of them are
// compared afterwards, inputs too, so a stray write is caught.
type bench struct {
	kernels.Backend
	p       kernels.DType
	apart   bool
	blocks  []*kernels.Block
	random  *rand.Rand
	tensors []*result
}

type result struct {
	tensor    kernels.Tensor
	initial   []byte
	values    []float32
	tolerance float64 // as a share of a value plus the tensor's typical one
}

// The tolerances allow for a few roundings to each type.
var tolerances = map[kernels.DType]float64{kernels.F32: 2e-5, kernels.BF16: 1.0 / 100}

func (c check) run(t *testing.T, backend kernels.Backend, precision kernels.DType, apart bool) []*result {
	b := &bench{Backend: backend, p: precision, apart: apart, random: rand.New(rand.NewPCG(1, 2))}
	calls := c.setUp(b)
	for _, block := range b.blocks {
		if err := block.Alloc(backend); err != nil {
			t.Fatal(err)
		}
		defer block.Free()
	}
	for _, r := range b.tensors {
		backend.Upload(r.tensor, r.initial)
	}
	calls()
	for _, r := range b.tensors {
		raw, err := kernels.Read[byte](backend, r.tensor)
		if err != nil {
			t.Fatal(err)
		}
		r.values = kernels.DecodeFloats(r.tensor.DType, raw)
	}
	return b.tensors
}

func (r *result) compare(t *testing.T, index int, want *result) {
	t.Helper()
	if math.IsInf(r.tolerance, 1) {
		return
	}
	if r.tensor.DType == kernels.I32 {
		if got, want := kernels.Cast[int32](r.values), kernels.Cast[int32](want.values); !slices.Equal(got, want) {
			t.Fatalf("tensor %d = %v, want %v", index, got, want)
		}
		return
	}
	var typical float64
	for _, w := range want.values {
		if w > kernels.Banned { // also passes over NaN
			typical += math.Abs(float64(w)) / float64(len(want.values))
		}
	}
	for i, w := range want.values {
		got := r.values[i]
		untouched := got != got && w != w
		if !untouched && !(math.Abs(float64(got-w)) <= r.tolerance*(math.Abs(float64(w))+typical)) {
			t.Fatalf("tensor %d [%d][%d] = %g, want %g", index, i/r.tensor.Cols, i%r.tensor.Cols, got, w)
		}
	}
}

func (b *bench) add(use kernels.Use, d kernels.DType, rows, cols int, initial []byte) kernels.Tensor {
	i := slices.IndexFunc(b.blocks, func(block *kernels.Block) bool { return block.Use == use })
	if i < 0 || b.apart {
		i, b.blocks = len(b.blocks), append(b.blocks, &kernels.Block{Use: use})
	}
	t := b.blocks[i].New(d, rows, cols)
	if b.apart {
		t.Block.Size = t.Bytes()
	}
	b.tensors = append(b.tensors, &result{tensor: t, initial: initial, tolerance: tolerances[d]})
	return t
}

func (b *bench) fill(use kernels.Use, d kernels.DType, rows, cols int, value func() float64) kernels.Tensor {
	values := make([]float32, rows*cols)
	for i := range values {
		values[i] = float32(value())
	}
	return b.add(use, d, rows, cols, kernels.EncodeFloats(d, values))
}

// normal returns a tensor of standard normal values.
func (b *bench) normal(d kernels.DType, rows, cols int) kernels.Tensor {
	return b.fill(kernels.Working, d, rows, cols, b.random.NormFloat64)
}

// weights is normal, in the block for weights.
func (b *bench) weights(rows, cols int) kernels.Tensor {
	return b.fill(kernels.Weights, b.p, rows, cols, b.random.NormFloat64)
}

// output returns a tensor of NaNs, which a skipped write leaves there.
func (b *bench) output(d kernels.DType, rows, cols int) kernels.Tensor {
	return b.fill(kernels.Working, d, rows, cols, math.NaN)
}

func (b *bench) ints(cols int, values ...int32) kernels.Tensor {
	return b.add(kernels.Working, kernels.I32, len(values)/cols, cols, kernels.Cast[byte](values))
}

// randomInts returns a column of n numbers in [low, high).
func (b *bench) randomInts(n int, low, high int32) kernels.Tensor {
	values := make([]int32, n)
	for i := range values {
		values[i] = low + b.random.Int32N(high-low)
	}
	return b.ints(1, values...)
}

// unchecked takes back the comparison of t, whose contents become undefined.
func (b *bench) unchecked(t kernels.Tensor) kernels.Tensor { return b.within(math.Inf(1), t) }

// within sets the tolerance of t, the tensor made last.
func (b *bench) within(tolerance float64, t kernels.Tensor) kernels.Tensor {
	b.tensors[len(b.tensors)-1].tolerance = tolerance
	return t
}

// each makes a check for each of the cases.
func each[T any](name string, cases []T, setUp func(*bench, T) func()) (checks []check) {
	for _, c := range cases {
		checks = append(checks, check{fmt.Sprintf("%s/%v", name, c), func(b *bench) func() { return setUp(b, c) }})
	}
	return checks
}
