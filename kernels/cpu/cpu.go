// Package cpu runs kernels on all cores, with generated AVX-512, AVX2 and NEON
// assembly, and in plain Go elsewhere.
//
// On one instruction set its results are exact: the order of every sum follows
// the shapes, never the threads, and a row's forward pass ignores other rows.
package cpu

//go:generate go run ./gen

import (
	"fmt"
	"os"
	"runtime"

	"pathfinder/kernels"
	"pathfinder/kernels/internal/host"
)

// Backend is the CPU's kernels.Backend. Its calls finish before they return.
type Backend struct {
	*instructionSet
	pool      *pool
	shared    [4]scratch // for one call's own use
	allocated int
	products  int // counts them, so that a worker knows which it holds a part of
}

var _ kernels.Backend = (*Backend)(nil)

// Open starts a Backend on all cores. It takes the best instruction set that
// the machine has, or the lower one that the variable PF_CPU names.
func Open() (kernels.Backend, error) {
	set, err := chooseInstructions(os.Getenv("PF_CPU"))
	if err != nil {
		return nil, err
	}
	return open(set, runtime.GOMAXPROCS(0)), nil
}

func open(set *instructionSet, threads int) *Backend {
	return &Backend{instructionSet: set, pool: newPool(set, threads)}
}

// Device implements kernels.Backend.
func (b *Backend) Device() kernels.Device {
	precisions := []kernels.DType{kernels.BF16, kernels.F32}
	if b.lanes == 0 {
		precisions = []kernels.DType{kernels.F32, kernels.BF16}
	}
	return kernels.Device{
		Kind: "cpu", Name: fmt.Sprintf("%d threads, %s", len(b.pool.workers), b.name), Precisions: precisions,
		FreeBytes: host.MemoryLimit() - b.allocated, BatchTokens: 2048, AdapterTokens: 768,
	}
}

// Record implements kernels.Backend.
func (*Backend) Record(step func()) kernels.Recording { return kernels.Rerun(step) }

// Sync implements kernels.Backend.
func (*Backend) Sync() error { return nil }

// Close implements kernels.Backend.
func (b *Backend) Close() error {
	b.pool.close()
	return nil
}
