//go:build cuda

package cuda

import "pathfinder/kernels"

// headThreads work on one head; see HalfWarp in src/norm.cu.
const headThreads = warpSize / 2

func (b *backend) AddNorm(n kernels.Norm) {
	out, sum, residual, delta, gain := bf16(n.Out), f32(n.Sum), f32(n.Residual), bf16(n.Delta), bf16(n.Gain)
	offset, bias, dim := bf16(n.Offset), bf16(n.Bias), n.Out.Cols
	width := packWidth(dim, out, sum, residual, delta, gain, offset, bias)
	b.launch("add_norm", b.blockPerRow("add_norm", n.Out.Rows, dim/width),
		out, sum, residual, delta, gain, offset, bias, n.Carry, n.Eps, dim, width)
}

func (b *backend) AddNormBackward(d kernels.NormGrads, n kernels.Norm) {
	const name = "add_norm_backward"
	dSum, dDelta, dOut, sum, gain := f32(d.Sum), bf16(d.Delta), bf16(d.Out), f32(n.Sum), bf16(n.Gain)
	rows, dim := d.Out.Rows, d.Out.Cols
	width := packWidth(dim, dSum, dDelta, dOut, sum, gain)
	b.withGainGradient(d.Gain, b.blockPerRow(name, rows, dim/width), 1, func(g grid, dGains pointer) {
		b.launch(name, g, dGains, dSum, dDelta, dOut, sum, gain, n.Eps, rows, dim, width)
	})
}

func (b *backend) HeadNorm(x, saved, gain kernels.Tensor, eps float32) {
	heads := x.Cols / gain.Cols
	b.launch("head_norm", b.covering("head_norm", x.Rows*heads*headThreads), headArguments(x, saved, gain, eps)...)
}

func (b *backend) HeadNormBackward(dx, dGain, saved, gain kernels.Tensor, eps float32) {
	const name = "head_norm_backward"
	heads, teams := dx.Cols/gain.Cols, b.kernels[name].threads/headThreads
	b.withGainGradient(dGain, b.covering(name, dx.Rows*heads*headThreads), teams, func(g grid, dGains pointer) {
		b.launch(name, g, append([]any{dGains}, headArguments(dx, saved, gain, eps)...)...)
	})
}

func headArguments(x, saved, gain kernels.Tensor, eps float32) []any {
	args := []any{view(x), x.Stride, view(saved), saved.Stride, bf16(gain), eps, x.Rows, x.Cols / gain.Cols, gain.Cols}
	return append(args, packWidth(gain.Cols, args...))
}

// withGainGradient runs a norm's backward kernel, whose blocks each have so many teams.
// If dGain is wanted, the grid shrinks to what runs at once, each team sums its share
// in a row of its own, and the rows are then added to dGain.
func (b *backend) withGainGradient(dGain kernels.Tensor, g grid, teams int, launch func(g grid, dGains pointer)) {
	if !dGain.Present() {
		launch(g, f32(kernels.Tensor{}))
		return
	}
	scratch := b.temporaries()
	g.x = min(g.x, b.busyBlocks(), scratch.room(2*teams*dGain.Cols)) // summing needs some too
	shares := scratch.take(kernels.F32, g.x*teams, dGain.Cols)
	b.Zero(shares)
	launch(g, f32(shares))
	b.sumColumns(dGain, shares, true, scratch)
}
