//go:build cuda

package cuda

import (
	"errors"
	"fmt"
	"runtime"
	"slices"

	"gorgonia.org/cu"

	"pathfinder/kernels"
	"pathfinder/kernels/cuda/internal/cublas"
	"pathfinder/kernels/cuda/internal/driver"
	"pathfinder/kernels/internal/host"
)

const (
	// headroom is left to the driver, which loads cuBLAS's kernels and builds graphs as they are needed.
	headroom = 256 << 20
	// batchTokens gives the narrowest products of a small model several waves of tiles on the largest card.
	batchTokens = 8192
)

// backend queues all its work on one stream, so each kernel may reuse the last one's scratch.
type backend struct {
	name       string
	processors int

	context  cu.CUContext
	stream   cu.Stream
	blas     *cublas.Library
	kernels  map[string]*kernel
	scratch  kernels.Block
	staging  staging
	cleanups []func() error

	pinnedBytes int          // in Host blocks
	captured    []*recording // those that hold a graph, the oldest first
	recording   bool
	err         error // the first failure, after which no work is queued
}

// inContext makes calls to the driver, whose current context belongs to the thread.
// That costs far less than a launch, and than handing each call to a thread of its own.
func (b *backend) inContext(calls func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cu.SetCurrentContext(b.context)
	if err == nil {
		err = calls()
	}
	return driver.Explain(err)
}

// do is inContext for work whose failure sticks.
func (b *backend) do(what string, calls func() error) {
	if b.err == nil {
		b.fail(what, b.inContext(calls))
	}
}

func (b *backend) fail(what string, err error) {
	if err != nil && b.err == nil {
		b.err = fmt.Errorf("%s: %s: %w", b.name, what, err)
	}
}

func (b *backend) notRecording(what string) {
	if b.recording {
		panic("cuda: " + what + " inside Record")
	}
}

func (b *backend) freeBytes() int {
	var free int64
	b.do("measure free memory", func() (err error) {
		free, _, err = cu.MemInfo()
		return err
	})
	return int(free)
}

func (b *backend) Device() kernels.Device {
	return kernels.Device{
		Kind: "cuda", Name: b.name, Precisions: []kernels.DType{kernels.BF16}, HeadDims: headDims, WholeHeadDims: wholeHeadDims,
		FreeBytes: max(b.freeBytes()-headroom, 0), HostBytes: max(host.MemoryLimit()-b.pinnedBytes, 0),
		BatchTokens: batchTokens,
	}
}

func (b *backend) Sync() error {
	b.notRecording("waiting for the device")
	b.do("run queued work", b.stream.Synchronize)
	return b.err
}

func (b *backend) onClose(cleanup func() error) { b.cleanups = append(b.cleanups, cleanup) }

func (b *backend) Close() error {
	if failed := b.Sync(); failed != nil {
		_ = b.release() // after a fault the driver repeats it for every call
		return failed
	}
	return b.release()
}

// release runs the cleanups, the last first.
func (b *backend) release() (err error) {
	for _, cleanup := range slices.Backward(b.cleanups) {
		err = errors.Join(err, b.inContext(cleanup))
	}
	b.cleanups = nil
	return err
}
