// Package ref defines each kernel in plain loops and float64. It is the oracle
// for the fast backends, and far too slow for a real model.
package ref

import (
	"math"

	"pathfinder/kernels"
)

// Backend is the reference kernels.Backend.
type Backend struct{}

var _ kernels.Backend = Backend{}

type memory []byte

func (memory) Free() {}

// Device describes a CPU with no limit on its memory.
func (Backend) Device() kernels.Device {
	return kernels.Device{
		Kind: "cpu", Name: "reference", Precisions: []kernels.DType{kernels.F32, kernels.BF16},
		FreeBytes: math.MaxInt, BatchTokens: 256,
	}
}

// Record implements kernels.Backend.
func (Backend) Record(step func()) kernels.Recording { return kernels.Rerun(step) }

// Sync implements kernels.Backend.
func (Backend) Sync() error { return nil }

// Close implements kernels.Backend.
func (Backend) Close() error { return nil }

// Alloc implements kernels.Storage.
func (Backend) Alloc(size int, _ kernels.Use) (kernels.Memory, error) {
	return make(memory, size), nil
}

// Upload implements kernels.Storage.
func (Backend) Upload(dst kernels.Tensor, src []byte) { copy(from(dst), src[:dst.Bytes()]) }

// Download implements kernels.Storage.
func (Backend) Download(dst []byte, src kernels.Tensor) error {
	copy(dst[:src.Bytes()], from(src))
	return nil
}

// Zero implements kernels.Storage.
func (Backend) Zero(t kernels.Tensor) { clear(from(t)[:t.Bytes()]) }

// Convert implements kernels.Storage.
func (Backend) Convert(dst, src kernels.Tensor) {
	for i := range dst.Rows {
		setRow(dst, i, row(src, i))
	}
}

// from returns the block's bytes from t's first element on.
func from(t kernels.Tensor) []byte { return t.Block.Memory.(memory)[t.Offset:] }

// items returns a contiguous tensor's memory as a slice of T.
func items[T any](t kernels.Tensor) []T { return kernels.Cast[T](from(t)[:t.Bytes()]) }

func rowBytes(t kernels.Tensor, i int) []byte { return items[byte](t.Slice(i, 1)) }

// row returns a copy of a row of a BF16 or F32 tensor.
func row(t kernels.Tensor, i int) []float64 {
	values := make([]float64, t.Cols)
	for j, v := range kernels.DecodeFloats(t.DType, rowBytes(t, i)) {
		values[j] = float64(v)
	}
	return values
}

func setRow(t kernels.Tensor, i int, values []float64) {
	singles := make([]float32, t.Cols)
	for j := range singles {
		singles[j] = float32(values[j])
	}
	copy(rowBytes(t, i), kernels.EncodeFloats(t.DType, singles))
}

func addToRow(t kernels.Tensor, i int, values []float64) {
	sum := row(t, i)
	addScaled(sum, 1, values)
	setRow(t, i, sum)
}

func rows(t kernels.Tensor) [][]float64 {
	all := make([][]float64, t.Rows)
	for i := range all {
		all[i] = row(t, i)
	}
	return all
}

func zeros(n, width int) [][]float64 {
	all := make([][]float64, n)
	for i := range all {
		all[i] = make([]float64, width)
	}
	return all
}

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

func addScaled(dst []float64, scale float64, x []float64) {
	for i := range dst {
		dst[i] += scale * x[i]
	}
}

// softmax returns the probabilities and the log-sum-exp of x*scale.
func softmax(x []float64, scale float64) (p []float64, logSum float64) {
	top := math.Inf(-1)
	for _, v := range x {
		top = max(top, v*scale)
	}
	var sum float64
	for _, v := range x {
		sum += math.Exp(v*scale - top)
	}
	logSum = top + math.Log(sum)
	for _, v := range x {
		p = append(p, math.Exp(v*scale-logSum))
	}
	return p, logSum
}
