package cpu

import (
	"unsafe"

	"pathfinder/kernels"
)

// perWord is how many elements, neighbours in depth, a tile reads as one word.
func perWord(d kernels.DType) int { return 4 / d.Size() }

// panels is a matrix [depth, cols] laid out for tiles: cut into runs of width
// columns, and with each column's elements in words. An odd depth is padded
// with zeros, and the last panel with anything.
type panels struct {
	data        []byte
	dtype       kernels.DType
	depth, cols int
	width       int
	step, next  int // bytes to the next word in depth, and to the next panel
}

// layout returns panels that still lack their data, of size() bytes.
func (s *instructionSet) layout(d kernels.DType, depth, cols int) panels {
	p := panels{dtype: d, depth: depth, cols: cols, width: s.width, step: 4 * s.width}
	p.next = p.steps() * p.step
	return p
}

func (p panels) in(s *scratch) panels {
	p.data = s.bytes(p.size())
	return p
}

func (p panels) steps() int { return kernels.CeilDiv(p.depth, perWord(p.dtype)) }
func (p panels) count() int { return kernels.CeilDiv(p.cols, p.width) }
func (p panels) size() int  { return p.count() * p.next }

// columns starts on a panel.
func (p panels) columns(start, n int) panels {
	p.data, p.cols = p.data[start/p.width*p.next:], n
	return p
}

// slice starts on a word. If n is odd, the row after it is read too.
func (p panels) slice(start, n int) panels {
	p.data, p.depth = p.data[start/perWord(p.dtype)*p.step:], n
	return p
}

// left is the left operand of a product: rows in groups, read a word at a time.
type left struct {
	data            []byte
	group           int // rows
	row, step, next int // bytes to the next row, word and group
}

// left returns m, whose rows are whole words, as it lies.
func (m matrix) left() left { return left{data: m.data, group: m.rows, row: m.stride, step: 4} }

// transposed returns the transpose of p.
func (p panels) transposed() left {
	return left{data: p.data, group: p.width, row: 4, step: p.step, next: p.next}
}

// multiply sets dst, or adds to it, a × b.
func (w *worker) multiply(dst matrix, a left, b panels, accumulate bool) {
	for panel := range b.count() {
		w.multiplyPanel(dst, a, b, panel, 1, accumulate)
	}
}

// multiplyPanel is multiply, scaled, for one panel of b. It prefetches the next
// panel, so that weights stream from memory while the arithmetic runs.
func (w *worker) multiplyPanel(dst matrix, a left, b panels, panel int, scale float32, accumulate bool) {
	t := &w.tile
	t.b, t.bStep, t.steps = &b.data[panel*b.next], b.step, b.steps()
	t.aRow, t.aStep = a.row, a.step
	t.scale, t.accumulate, t.narrow = scale, accumulate, dst.dtype == kernels.BF16
	ahead := uintptr(unsafe.Pointer(t.b))
	t.aheadStep = 0
	if panel+1 < b.count() {
		ahead += uintptr(b.next)
		t.aheadStep = kernels.CeilDiv(b.step, kernels.CeilDiv(dst.rows, tileRows))
	}
	dst = dst.columns(panel*w.width, min(w.width, b.cols-panel*w.width))
	kernel := w.tiles[b.dtype]
	group, within := 0, 0
	for row := 0; row < dst.rows; row += t.rows {
		if within == a.group {
			group, within = group+1, 0
		}
		t.rows = min(tileRows, dst.rows-row, a.group-within)
		t.a = &a.data[group*a.next+within*a.row]
		t.ahead = ahead + uintptr(row/tileRows*t.steps*t.aheadStep)
		within += t.rows
		if dst.cols == w.width {
			t.c, t.cRow = &dst.data[row*dst.stride], dst.stride
			kernel(t)
			continue
		}
		part, whole := dst.slice(row, t.rows), w.edge.matrix(dst.dtype, t.rows, w.width)
		copyRows(whole, part)
		t.c, t.cRow = &whole.data[0], whole.stride
		kernel(t)
		copyRows(part, whole)
	}
}

func copyRows(dst, src matrix) {
	for i := range dst.rows {
		copy(dst.bytes(i), src.bytes(i))
	}
}
