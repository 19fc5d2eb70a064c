//go:build cuda

package cuda

import (
	"fmt"

	"pathfinder/kernels"
	"pathfinder/kernels/cuda/internal/cublas"
)

func (b *backend) MatMul(dst, left, right kernels.Tensor, how kernels.Product) {
	rows, depth := oriented(left, how.TransposeA)
	rightDepth, cols := oriented(right, how.TransposeB)
	if rows != dst.Rows || cols != dst.Cols || depth != rightDepth {
		panic(fmt.Sprintf("cuda: [%d, %d] × [%d, %d] is not [%d, %d]", rows, depth, rightDepth, cols, dst.Rows, dst.Cols))
	}
	matrix := func(t kernels.Tensor) cublas.Matrix { return cublas.Matrix{Tensor: t, Address: addressOf(t)} }
	b.do("multiply matrices", func() error { return b.blas.Multiply(matrix(dst), matrix(left), matrix(right), depth, how) })
}

func oriented(t kernels.Tensor, transpose bool) (rows, cols int) {
	if transpose {
		return t.Cols, t.Rows
	}
	return t.Rows, t.Cols
}

func (b *backend) Gather(dst, table, ids kernels.Tensor) {
	b.launchOverPacks("gather", dst.Rows, dst.Cols, bf16(dst), bf16(table), i32(ids))
}

func (b *backend) GatherBackward(dTable, dDst, ids kernels.Tensor) {
	scratch := b.temporaries()
	links := i32(scratch.take(kernels.I32, dDst.Rows, 2))
	b.launch("link_repeats", b.covering("link_repeats", dDst.Rows*warpSize), links, i32(ids), dDst.Rows)
	b.launchOverPacks("gather_backward", dDst.Rows, dDst.Cols, either(dTable), bf16(dDst), i32(ids), links)
}

func (b *backend) AddBias(x, bias kernels.Tensor) {
	b.launchOverPacks("add_bias", x.Rows, x.Cols, bf16(x), bf16(bias))
}

func (b *backend) AddBiasBackward(dBias, dx kernels.Tensor) {
	b.sumColumns(dBias, dx, true, b.temporaries())
}

func (b *backend) RoPE(x, angles kernels.Tensor, inverse bool) {
	half, direction := angles.Cols/2, float32(1)
	if inverse {
		direction = -1
	}
	heads, turns := view(x), f32(angles)
	b.launchAtWidth("rope", x.Rows, x.Cols/2, packWidth(half, heads, turns), heads, x.Stride, turns, half, direction)
}

func (b *backend) SwiGLU(dst, gateUp kernels.Tensor) {
	b.launchOverPacks("swiglu", dst.Rows, dst.Cols, bf16(dst), bf16(gateUp))
}

func (b *backend) SwiGLUBackward(dGateUp, dDst, gateUp kernels.Tensor) {
	b.launchOverPacks("swiglu_backward", dDst.Rows, dDst.Cols, bf16(dGateUp), bf16(dDst), bf16(gateUp))
}

func (b *backend) GELU(x, bias kernels.Tensor, curve kernels.Curve) {
	b.launchOverPacks("gelu", x.Rows, x.Cols, bf16(x), bf16(bias), curve == kernels.Tanh)
}

func (b *backend) Dropout(dst, src, keys kernels.Tensor, salt uint32, rate float32) {
	b.launchOverPacks("dropout", dst.Rows, dst.Cols,
		bf16(dst), bf16(src), i32(keys), salt, kernels.DropThreshold(rate), 1/(1-rate))
}
