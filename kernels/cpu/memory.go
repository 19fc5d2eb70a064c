package cpu

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/unix"

	"pathfinder/kernels"
)

// memory is mapped outside Go's heap, so that it goes back at once when freed
// and does not raise the collector's target.
type memory struct {
	owner  *Backend
	data   []byte
	packed []kernels.Tensor // of Weights: the matrices that now lie as panels, by offset
}

const (
	overhang  = 256 // how far a tile may read past a narrow panel
	hugePage  = 2 << 20
	cacheLine = 64
)

// Alloc implements kernels.Storage.
func (b *Backend) Alloc(size int, _ kernels.Use) (kernels.Memory, error) {
	data, err := unix.Mmap(-1, 0, size+overhang, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil, fmt.Errorf("allocate %d MB: %w", size/1e6, err)
	}
	preferHugePages(data)
	b.allocated += len(data)
	return &memory{owner: b, data: data}, nil
}

func (m *memory) Free() {
	m.owner.allocated -= len(m.data)
	_ = unix.Munmap(m.data) // fails only for what was never mapped
	*m = memory{}
}

func memoryOf(t kernels.Tensor) *memory { return t.Block.Memory.(*memory) }

// items returns a contiguous tensor's memory as a slice of T.
func items[T any](t kernels.Tensor) []T { return kernels.Cast[T](matrixOf(t).data[:t.Bytes()]) }

// Upload implements kernels.Storage.
func (b *Backend) Upload(dst kernels.Tensor, src []byte) {
	discard(dst)
	to := items[byte](dst)
	b.eachRun(len(to), func(from, end int) { copy(to[from:end], src[from:end]) })
}

// Download implements kernels.Storage.
func (b *Backend) Download(dst []byte, src kernels.Tensor) error {
	all := items[byte](src)
	b.eachRun(len(all), func(from, end int) { copy(dst[from:end], all[from:end]) })
	return nil
}

// Zero implements kernels.Storage.
func (b *Backend) Zero(t kernels.Tensor) {
	all := items[byte](t)
	b.eachRun(len(all), func(from, end int) { clear(all[from:end]) })
}

// eachRun shares out n bytes. Page faults dominate a model's loading, and they run in parallel too.
func (b *Backend) eachRun(n int, task func(from, end int)) {
	size := min(max(n/len(b.pool.workers), 64<<10), hugePage)
	b.pool.run(kernels.CeilDiv(n, size), func(_ *worker, i int) { task(i*size, min(n, (i+1)*size)) })
}

// Convert implements kernels.Storage.
func (b *Backend) Convert(dst, src kernels.Tensor) { b.convert(matrixOf(dst), matrixOf(src)) }

func (b *Backend) convert(dst, src matrix) {
	b.pool.each(dst.rows, dst.cols, func(w *worker, i int) { w.write(dst, i, w.read(0, src, i)) })
}

// scratch is memory that grows to the largest size asked of it.
type scratch struct{ data []byte }

// bytes returns n bytes that start on a cache line and hold anything.
func (s *scratch) bytes(n int) []byte {
	if n > len(s.data) {
		fresh := make([]byte, n+n/4+cacheLine)
		if len(fresh) > hugePage {
			preferHugePages(fresh)
		}
		s.data = fresh[-uintptr(unsafe.Pointer(&fresh[0]))%cacheLine:]
	}
	return s.data[:n]
}

func (s *scratch) floats(n int) []float32 { return kernels.Cast[float32](s.bytes(4 * n)) }

func (s *scratch) matrix(d kernels.DType, rows, cols int) matrix {
	stride := kernels.RoundUp(cols*d.Size(), cacheLine)
	return matrix{s.bytes(rows * stride), d, rows, cols, stride}
}

// dense is matrix with no gaps between the rows.
func (s *scratch) dense(d kernels.DType, rows, cols int) matrix {
	return matrix{s.bytes(rows * cols * d.Size()), d, rows, cols, cols * d.Size()}
}
