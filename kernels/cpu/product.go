package cpu

import "pathfinder/kernels"

// A product is cut so that a worker holds a part of one operand in its own cache,
// while the other streams past. It packs that part itself: writing where other cores
// have read costs several times as much. No cut changes a sum, so it may follow the threads.

const (
	// taskRows make a task that is worth its start. It has fewer only where threads would be idle.
	taskRows = 8 * tileRows
	// productsPerElement converts multiplications to the pool's unit of work.
	productsPerElement = 32
)

// heldBytes leaves the second-level cache room for what streams past. With AVX-512
// that cache has 1 MB or more, and otherwise as little as a quarter.
func (s *instructionSet) heldBytes() int {
	if s.lanes == widestVector {
		return 300 << 10
	}
	return 128 << 10
}

// product says what becomes of a × b.
type product struct {
	dst        matrix
	scale      float32
	accumulate bool
}

// held is the part of an operand that a worker packed last.
type held struct {
	scratch
	product, part int
}

// lacks reports whether h holds something else, in which case the caller must fill it.
func (h *held) lacks(product, part int) bool {
	stale := h.product != product || h.part != part
	h.product, h.part = product, part
	return stale
}

// cut returns part i of n rows or columns, which are shared out in whole units.
func cut(n, unit, i, parts int) (from, size int) {
	units := kernels.CeilDiv(n, unit)
	from = share(units, i, parts) * unit
	return from, min(share(units, i+1, parts)*unit, n) - from
}

// rowParts returns how many parts of the rows keep the threads evenly busy, if each makes across tasks.
func (b *Backend) rowParts(rows, across int) int {
	enough := func(tasksEach, size int) int {
		return min(kernels.CeilDiv(tasksEach*len(b.pool.workers), across), rows/size)
	}
	return max(enough(16, taskRows), enough(3, 2*tileRows), enough(1, tileRows), 1)
}

// byRows multiplies x, or its transpose, by right. Workers hold rows of the left operand.
func (b *Backend) byRows(p product, x matrix, transpose bool, right panels) {
	rows, across, unit := p.dst.rows, right.count(), tileRows
	parts := b.rowParts(rows, across)
	if transpose { // packing reads a part's width of each of x's rows, and wider is faster
		unit, parts = b.width, min(parts, kernels.CeilDiv(3*len(b.pool.workers), across))
		if parts*unit > rows {
			unit = widestVector
		}
	}
	units := kernels.CeilDiv(rows, unit)
	parts = max(parts, kernels.CeilDiv(units, max(b.heldBytes()/(4*right.steps()*unit), 1)))
	if parts > len(b.pool.workers) {
		parts = kernels.RoundUp(parts, len(b.pool.workers))
	}
	parts = min(parts, units)
	b.products++
	b.pool.each(parts*across, kernels.CeilDiv((rows/parts+tileRows)*right.depth*b.width, productsPerElement), func(w *worker, i int) {
		from, n := cut(rows, unit, i/across, parts)
		var a left
		if transpose {
			packed := w.layout(x.dtype, x.rows, n).in(&w.held.scratch)
			if w.held.lacks(b.products, from) {
				w.pack(packed, x.columns(from, n))
			}
			a = packed.transposed()
		} else {
			a = x.slice(from, n).left()
		}
		w.multiplyPanel(p.dst.slice(from, n), a, right, i%across, p.scale, p.accumulate)
	})
}

// byColumns multiplies x by depth of y's rows, from start. Workers hold panels of y.
func (b *Backend) byColumns(p product, x matrix, y source, start, depth int) {
	rows, right := p.dst.rows, b.layout(y.dtype, depth, y.cols)
	parts := max(b.rowParts(rows, right.count()), rows/taskRows)
	across := kernels.CeilDiv(right.count(), max(b.heldBytes()/right.next, 1))
	across = min(max(across, kernels.CeilDiv(4*len(b.pool.workers), parts)), right.count())
	b.products++
	b.pool.each(across*parts, kernels.CeilDiv(rows/parts*depth*y.cols/across, productsPerElement), func(w *worker, i int) {
		from, n := cut(rows, tileRows, i%parts, parts)
		col, cols := cut(y.cols, b.width, i/parts, across)
		packed := w.layout(y.dtype, depth, cols).in(&w.held.scratch)
		if w.held.lacks(b.products, col) {
			w.packPart(packed, &y, start, col)
		}
		for panel := range packed.count() {
			w.multiplyPanel(p.dst.slice(from, n).columns(col, cols), x.slice(from, n).left(), packed, panel, p.scale, p.accumulate)
		}
	})
}
