package cpu

import (
	"slices"
	"sort"

	"pathfinder/kernels"
)

// A forward pass reads a matrix of weights as the panels of its transpose. A
// run of rows takes the same bytes as the panel made from it, so weights are
// packed where they lie, and stay so until something asks for their rows.

// packable reports whether t can be packed where it lies.
func packable(t kernels.Tensor) bool {
	return t.Block.Use == kernels.Weights && t.Stride == t.Cols && t.Cols%perWord(t.DType) == 0
}

// weights returns the transpose of a packable t: its whole panels, and a narrow
// one of the rows that are left. Either may have no columns.
func (b *Backend) weights(t kernels.Tensor) (whole, rest panels) {
	lying := sourceOf(t)
	if !lying.packed {
		b.eachPanel(t, func(w *worker, rows matrix, panel panels, spare []byte) {
			rows.data = spare
			w.packTransposed(panel, rows)
		})
		m := memoryOf(t)
		at, _ := m.overlapping(t)
		m.packed = slices.Insert(m.packed, at, t)
	}
	whole = b.layout(t.DType, t.Cols, t.Rows/b.width*b.width)
	whole.data = lying.data
	return whole, b.panelAt(&lying.matrix, whole.cols)
}

// panelAt returns the panel of a packed m that starts at row.
func (s *instructionSet) panelAt(m *matrix, row int) panels {
	cols := min(s.width, m.rows-row)
	return panels{data: m.data[row*m.stride:], dtype: m.dtype, depth: m.cols, cols: cols, width: s.width, step: 4 * cols, next: cols * m.stride}
}

// eachPanel visits each run of t's rows in both layouts, with a spare copy of its bytes.
func (b *Backend) eachPanel(t kernels.Tensor, task func(w *worker, rows matrix, panel panels, spare []byte)) {
	m := asItLies(t)
	b.pool.each(kernels.CeilDiv(t.Rows, b.width), b.width*t.Cols, func(w *worker, i int) {
		panel := w.panelAt(&m, i*b.width)
		spare := w.edge.bytes(panel.next)
		copy(spare, panel.data)
		task(w, m.slice(i*b.width, panel.cols), panel, spare)
	})
}

// extent returns the offset of the byte after t's last.
func extent(t kernels.Tensor) int { return t.Offset + ((t.Rows-1)*t.Stride+t.Cols)*t.DType.Size() }

// overlapping returns the run of m.packed that shares bytes with t.
func (m *memory) overlapping(t kernels.Tensor) (from, to int) {
	from = sort.Search(len(m.packed), func(i int) bool { return extent(m.packed[i]) > t.Offset })
	for to = from; to < len(m.packed) && m.packed[to].Offset < extent(t); {
		to++
	}
	return from, to
}

// unpack turns whatever shares bytes with t back into rows.
func unpack(t kernels.Tensor) {
	m := memoryOf(t)
	from, to := m.overlapping(t)
	if from == to {
		return
	}
	for _, packed := range m.packed[from:to] {
		m.owner.eachPanel(packed, func(w *worker, rows matrix, panel panels, spare []byte) {
			panel.data = spare
			w.unpackTransposed(rows, panel)
		})
	}
	m.packed = slices.Delete(m.packed, from, to)
}

// discard spares the unpacking of t, which is not a view, when all of it is about to be replaced.
func discard(t kernels.Tensor) {
	m := memoryOf(t)
	m.packed = slices.DeleteFunc(m.packed, func(p kernels.Tensor) bool { return p.Offset >= t.Offset && extent(p) <= extent(t) })
}

// source is a tensor for a reader that can take it in either layout.
type source struct {
	matrix
	packed bool
}

func sourceOf(t kernels.Tensor) source {
	m := memoryOf(t)
	if from, to := m.overlapping(t); from < to && m.packed[from] == t {
		return source{asItLies(t), true}
	}
	return source{matrixOf(t), false}
}

// copyRow sets dst to row i of src.
func (w *worker) copyRow(dst []byte, src *source, i int) {
	if !src.packed {
		copy(dst, src.bytes(i))
		return
	}
	panel := w.panelAt(&src.matrix, i/w.width*w.width)
	to, column := kernels.Cast[uint32](dst), kernels.Cast[uint32](panel.data)[i%w.width:]
	for step := range to {
		to[step] = column[step*panel.cols]
	}
}

// packPart sets dst to its size of src, from a row and a column that both start panels.
func (w *worker) packPart(dst panels, src *source, row, col int) {
	if !src.packed {
		w.pack(dst, src.slice(row, dst.depth).columns(col, dst.cols))
		return
	}
	for at := 0; at < dst.depth; at += w.width {
		panel := w.panelAt(&src.matrix, row+at).slice(col, dst.cols)
		if at+w.width < dst.depth {
			next := w.panelAt(&src.matrix, row+at+w.width).slice(col, dst.cols)
			w.fetch(next.data, cacheLine, kernels.CeilDiv(next.steps()*next.step, cacheLine), 1)
		}
		rows := w.edge.matrix(src.dtype, panel.cols, dst.cols)
		w.unpackTransposed(rows, panel)
		w.pack(dst.slice(at, rows.rows), rows)
	}
}
