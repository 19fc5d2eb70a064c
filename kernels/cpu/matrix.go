package cpu

import "pathfinder/kernels"

// matrix is a tensor, or part of one, in host memory.
type matrix struct {
	data       []byte
	dtype      kernels.DType
	rows, cols int
	stride     int // bytes
}

// matrixOf returns t's rows. Weights that lie as panels are first unpacked,
// which is a job of its own: no task may be the first to ask for them.
func matrixOf(t kernels.Tensor) matrix {
	if !t.Present() {
		return matrix{}
	}
	unpack(t)
	return asItLies(t)
}

func asItLies(t kernels.Tensor) matrix {
	return matrix{memoryOf(t).data[t.Offset:], t.DType, t.Rows, t.Cols, t.Stride * t.DType.Size()}
}

func (m matrix) present() bool { return m.data != nil }

func (m matrix) slice(start, n int) matrix {
	m.data, m.rows = m.data[start*m.stride:], n
	return m
}

func (m matrix) columns(start, n int) matrix {
	m.data, m.cols = m.data[start*m.dtype.Size():], n
	return m
}

// Rows are reached through a pointer: copying the matrix costs more than a short row's work.
func (m *matrix) bytes(i int) []byte     { return m.data[i*m.stride:][:m.cols*m.dtype.Size()] }
func (m *matrix) floats(i int) []float32 { return kernels.Cast[float32](m.bytes(i)) }
func (m *matrix) halves(i int) []uint16  { return kernels.Cast[uint16](m.bytes(i)) }

// Element-wise kernels work on F32. A BF16 row is widened into one of the
// worker's slots, which stay in the first-level cache, and narrowed back.

// blank returns where to compute row i of m before calling write.
func (w *worker) blank(slot int, m matrix, i int) []float32 {
	if m.dtype == kernels.F32 {
		return m.floats(i)
	}
	return w.rows[slot].floats(m.cols)
}

// read returns row i of m. If it is changed, write must follow.
func (w *worker) read(slot int, m matrix, i int) []float32 {
	values := w.blank(slot, m, i)
	if m.dtype == kernels.BF16 {
		w.widen(values, m.halves(i))
	}
	return values
}

// write sets row i of m.
func (w *worker) write(m matrix, i int, values []float32) {
	if m.dtype == kernels.BF16 {
		w.narrow(m.halves(i), values)
	} else if row := m.floats(i); &row[0] != &values[0] {
		copy(row, values)
	}
}

// addTo adds values, which are not in slot 0, to row i of m.
func (w *worker) addTo(m matrix, i int, values []float32) {
	sum := w.read(0, m, i)
	w.add(sum, sum, values, 1)
	w.write(m, i, sum)
}
