package cpu

import (
	"fmt"

	"pathfinder/kernels"
)

// depthSteps bounds a product's depth in words, so that a panel fits in the second-level cache.
const depthSteps = 2048

// MatMul implements kernels.Layers.
func (b *Backend) MatMul(dst, x, y kernels.Tensor, how kernels.Product) {
	depth, block := checkProduct(dst, x, y, how), depthSteps*perWord(x.DType)
	p := product{dst: matrixOf(dst), scale: how.Scale, accumulate: how.Accumulate}
	if depth > block && dst.DType == kernels.BF16 { // partial sums must not be rounded
		p.dst = b.shared[2].matrix(kernels.F32, dst.Rows, dst.Cols)
		if how.Accumulate {
			b.convert(p.dst, matrixOf(dst))
		}
		defer b.convert(matrixOf(dst), p.dst)
	}
	for start := 0; start < depth; start += block {
		n := min(block, depth-start)
		switch {
		case how.TransposeA:
			b.byRows(p, matrixOf(x).slice(start, n), true, b.pack(matrixOf(y).slice(start, n)))
		case how.TransposeB:
			b.timesTransposed(p, wholeWords(&b.shared[0], matrixOf(x).columns(start, n)), y, start, n)
		default:
			b.byColumns(p, wholeWords(&b.shared[0], matrixOf(x).columns(start, n)), sourceOf(y), start, n)
		}
		p.accumulate = true
	}
}

// checkProduct returns the depth. The assembly checks no bounds, so this must.
func checkProduct(dst, x, y kernels.Tensor, how kernels.Product) int {
	rows, depth, otherDepth, cols := x.Rows, x.Cols, y.Rows, y.Cols
	if how.TransposeA {
		rows, depth = depth, rows
	}
	if how.TransposeB {
		otherDepth, cols = cols, otherDepth
	}
	if rows != dst.Rows || cols != dst.Cols || depth != otherDepth || x.DType != y.DType || dst.DType.Size() < x.DType.Size() {
		panic(fmt.Sprintf("cpu: %v[%d,%d] = %v[%d,%d] × %v[%d,%d]", dst.DType, dst.Rows, dst.Cols, x.DType, rows, depth, y.DType, otherDepth, cols))
	}
	return depth
}

// timesTransposed is a forward pass's product, for n of y's columns from start.
func (b *Backend) timesTransposed(p product, x matrix, y kernels.Tensor, start, n int) {
	if !packable(y) {
		b.byRows(p, x, false, b.packTransposed(matrixOf(y).columns(start, n)))
		return
	}
	whole, rest := b.weights(y)
	if whole.cols > 0 {
		b.byRows(p, x, false, whole.slice(start, n))
	}
	if rest.cols > 0 {
		p.dst = p.dst.columns(whole.cols, rest.cols)
		b.byRows(p, x, false, rest.slice(start, n))
	}
}
