package cpu

import "pathfinder/kernels"

// packRows is how many rows are packed side by side: few enough for the processor to fetch each ahead.
const packRows = 32

// pack returns src as panels, for all workers to read.
func (b *Backend) pack(src matrix) panels {
	dst := b.layout(src.dtype, src.rows, src.cols).in(&b.shared[1])
	b.pool.each(kernels.CeilDiv(src.rows, packRows), packRows*src.cols, func(w *worker, i int) {
		n := min(packRows, src.rows-i*packRows)
		w.pack(dst.slice(i*packRows, n), src.slice(i*packRows, n))
	})
	return dst
}

// packTransposed returns the transpose of src as panels.
func (b *Backend) packTransposed(src matrix) panels {
	dst := b.layout(src.dtype, src.cols, src.rows).in(&b.shared[1])
	b.pool.each(dst.count(), b.width*src.cols, func(w *worker, i int) {
		n := min(b.width, src.rows-i*b.width)
		w.packTransposed(dst.columns(i*b.width, n), src.slice(i*b.width, n))
	})
	return dst
}

// pack sets dst to src.
func (w *worker) pack(dst panels, src matrix) {
	for row := 0; row < src.rows; row += packRows {
		rows, to := src.slice(row, min(packRows, src.rows-row)), dst.slice(row, 0).data
		for col := 0; col < src.cols; col += w.width {
			from := rows.columns(col, min(w.width, src.cols-col))
			w.packPanel(to[col/w.width*dst.next:], dst.step, &from)
		}
	}
}

// packPanel writes a row of words every step bytes.
func (w *worker) packPanel(dst []byte, step int, src *matrix) {
	if src.dtype == kernels.F32 {
		copyRows(matrix{dst, src.dtype, src.rows, src.cols, step}, *src)
		return
	}
	const block = 16
	pairs, done := src.rows/2, 0
	if w.lanes > 0 && pairs > 0 && src.cols >= block {
		pairRuns(&dst[0], step, &src.data[0], &src.data[src.stride], 2*src.stride, pairs, src.cols/block)
		done = src.cols / block * block
	}
	for i := 0; done < src.cols && i < pairs; i++ {
		w.pair(kernels.Cast[uint32](dst[i*step:])[done:src.cols], src.halves(2 * i)[done:], src.halves(2*i + 1)[done:])
	}
	if src.rows%2 == 1 {
		w.pair(kernels.Cast[uint32](dst[pairs*step:])[:src.cols], src.halves(src.rows-1), zeros[:])
	}
}

// zeros is as long as the widest panel.
var zeros [64]uint16

// packTransposed sets dst to the transpose of src.
func (w *worker) packTransposed(dst panels, src matrix) {
	src = wholeWords(&w.even, src)
	for row := 0; row < src.rows; row += w.width {
		w.transposeWords(dst.data[row/w.width*dst.next:], dst.step, src.data[row*src.stride:], src.stride, min(w.width, src.rows-row), dst.steps())
	}
}

// unpackTransposed sets dst, whose rows are whole words, to the transpose of one panel.
func (w *worker) unpackTransposed(dst matrix, src panels) {
	w.transposeWords(dst.data, dst.stride, src.data, src.step, src.steps(), src.cols)
}

// transposeWords sets dst to the transpose of src, which has rows × cols words. Strides are in bytes.
func (w *worker) transposeWords(dst []byte, dstRow int, src []byte, srcRow, rows, cols int) {
	const block, run = 8, 64 // a run's lines of dst stay in the first-level cache until they are full
	fastRows, fastCols := rows/block*block, cols/block*block
	if w.lanes == 0 || fastRows == 0 {
		fastRows, fastCols = 0, 0
	}
	for col := 0; col < fastCols; col += run {
		for row := 0; row < fastRows; row += block {
			transposeVectors(&dst[col*dstRow+4*row], dstRow, &src[row*srcRow+4*col], srcRow, min(run, fastCols-col)/block)
		}
	}
	for row := range rows {
		if row == fastRows {
			fastCols = 0
		}
		for col := fastCols; col < cols; col++ {
			*(*[4]byte)(dst[col*dstRow+4*row:]) = [4]byte(src[row*srcRow+4*col:])
		}
	}
}

// wholeWords returns m, or a copy with a zero after each row if those end within a word.
func wholeWords(s *scratch, m matrix) matrix {
	if m.cols%perWord(m.dtype) == 0 {
		return m
	}
	padded := s.matrix(m.dtype, m.rows, m.cols+1)
	for i := range m.rows {
		row := padded.halves(i)
		row[copy(row, m.halves(i))] = 0
	}
	return padded
}
