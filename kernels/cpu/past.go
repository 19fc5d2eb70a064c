package cpu

import (
	"cmp"
	"unsafe"

	"pathfinder/kernels"
)

// Decoding makes thousands of products a step, each of a few hundred cycles. Copying
// a matrix and panels for each took a third of its time, so these types fit in registers.

// strip is the rows of a matrix from some element on.
type strip struct {
	data   []byte
	stride int
}

func (m *matrix) strip(row, col int) strip {
	return strip{m.data[row*m.stride+col*m.dtype.Size():], m.stride}
}

// kvHead is one head's keys and values.
type kvHead struct {
	keys   panels // [dim, tokens]
	values panels // [tokens, dim]
}

// past is a run of a head's tokens, which starts on a panel.
type past struct {
	*kvHead
	start, len int
	ahead      int // how many bytes on lies the run that is read next, if that is known
}

// score sets rows of dst to q × p's keys, and on to the end of their last panel.
func (w *worker) score(dst, q strip, rows int, p past) {
	if p.len == 0 {
		return
	}
	keys := &p.keys
	w.aim(keys, keys.steps(), false)
	for col, at := 0, p.start/w.width*keys.next; col < p.len; col, at = col+w.width, at+keys.next {
		w.sweep(strip{dst.data[4*col:], dst.stride}, q, rows, &keys.data[at], cmp.Or(p.ahead, keys.next))
	}
}

// blend sets rows of dst, or adds to them, weights × p's values, and on to the end of their last panel.
func (w *worker) blend(dst, weights strip, rows int, p past, accumulate bool) {
	if p.len == 0 {
		return
	}
	values, word := &p.values, perWord(p.values.dtype)
	w.aim(values, kernels.CeilDiv(p.len, word), accumulate)
	for col, at := 0, p.start/word*values.step; col < values.cols; col, at = col+w.width, at+values.next {
		w.sweep(strip{dst.data[4*col:], dst.stride}, weights, rows, &values.data[at], p.ahead)
	}
}

// aim readies w for sweeps of b's panels.
func (w *worker) aim(b *panels, steps int, accumulate bool) {
	t := &w.tile
	t.aStep, t.bStep, t.steps = 4, b.step, steps
	t.scale, t.accumulate, t.narrow = 1, accumulate, false
	w.kernel = w.tiles[b.dtype]
}

// sweep multiplies rows of a by a panel, and prefetches the panel that is so many bytes ahead.
func (w *worker) sweep(dst, a strip, rows int, panel *byte, ahead int) {
	t := &w.tile
	t.b, t.aRow, t.cRow = panel, a.stride, dst.stride
	t.ahead, t.aheadStep = uintptr(unsafe.Pointer(panel))+uintptr(ahead), kernels.CeilDiv(t.bStep, kernels.CeilDiv(rows, tileRows))
	for row := 0; row < rows; row += tileRows {
		t.a, t.c, t.rows = &a.data[row*a.stride], &dst.data[row*dst.stride], min(tileRows, rows-row)
		w.kernel(t)
		t.ahead += uintptr(t.steps * t.aheadStep)
	}
}
