package ref

import (
	"math"

	"pathfinder/kernels"
)

// MatMul implements kernels.Layers.
func (Backend) MatMul(dst, a, b kernels.Tensor, how kernels.Product) {
	left, right := oriented(a, how.TransposeA), oriented(b, !how.TransposeB)
	for i := range dst.Rows {
		out := make([]float64, dst.Cols)
		if how.Accumulate {
			out = row(dst, i)
		}
		for j := range out {
			out[j] += float64(how.Scale) * dot(left[i], right[j])
		}
		setRow(dst, i, out)
	}
}

func oriented(t kernels.Tensor, transpose bool) [][]float64 {
	if !transpose {
		return rows(t)
	}
	flipped := zeros(t.Cols, t.Rows)
	for i, values := range rows(t) {
		for j, v := range values {
			flipped[j][i] = v
		}
	}
	return flipped
}

// Gather implements kernels.Layers.
func (Backend) Gather(dst, table, ids kernels.Tensor) {
	for i, id := range items[int32](ids) {
		if id >= 0 {
			setRow(dst, i, row(table, int(id)))
		}
	}
}

// GatherBackward implements kernels.Layers.
func (Backend) GatherBackward(dTable, dDst, ids kernels.Tensor) {
	sums := zeros(dTable.Rows, dTable.Cols)
	for i, id := range items[int32](ids) {
		if id >= 0 {
			addScaled(sums[id], 1, row(dDst, i))
		}
	}
	for id, sum := range sums {
		addToRow(dTable, id, sum)
	}
}

// AddBias implements kernels.Layers.
func (Backend) AddBias(x, bias kernels.Tensor) {
	for i := range x.Rows {
		addToRow(x, i, row(bias, 0))
	}
}

// AddBiasBackward implements kernels.Layers.
func (Backend) AddBiasBackward(dBias, dx kernels.Tensor) {
	sum := make([]float64, dx.Cols)
	for i := range dx.Rows {
		addScaled(sum, 1, row(dx, i))
	}
	addToRow(dBias, 0, sum)
}

func inverseRMS(x []float64, eps float32) float64 {
	return 1 / math.Sqrt(dot(x, x)/float64(len(x))+float64(eps))
}

// normalize applies RMSNorm to each run of len(gain) values of x.
func normalize(x, gain []float64, eps float32) (out []float64) {
	for at := 0; at < len(x); at += len(gain) {
		scale := inverseRMS(x[at:at+len(gain)], eps)
		for j, g := range gain {
			out = append(out, x[at+j]*scale*g)
		}
	}
	return out
}

// normalizeBackward returns the gradient of x, and adds to that of gain.
func normalizeBackward(dGain, dOut, x, gain []float64, eps float32) (dx []float64) {
	for at := 0; at < len(x); at += len(gain) {
		scale := inverseRMS(x[at:at+len(gain)], eps)
		var along float64
		for j, g := range gain {
			along += dOut[at+j] * g * x[at+j] * scale / float64(len(gain))
			dGain[j] += dOut[at+j] * x[at+j] * scale
		}
		for j, g := range gain {
			dx = append(dx, scale*(dOut[at+j]*g-x[at+j]*scale*along))
		}
	}
	return dx
}

// AddNorm implements kernels.Layers.
func (Backend) AddNorm(n kernels.Norm) {
	for i := range n.Out.Rows {
		sum := make([]float64, n.Out.Cols)
		for _, term := range []kernels.Tensor{n.Residual, n.Delta} {
			if term.Present() {
				addScaled(sum, 1, row(term, i))
			}
		}
		if n.Offset.Present() {
			addScaled(sum, 1, row(n.Offset, 0))
		}
		setRow(n.Sum, i, sum)
		out := normalize(row(n.Sum, i), row(n.Gain, 0), n.Eps)
		if n.Bias.Present() {
			out = normalize(centered(row(n.Sum, i)), row(n.Gain, 0), n.Eps)
			addScaled(out, 1, row(n.Bias, 0))
		}
		setRow(n.Out, i, out)
		if n.Carry {
			setRow(n.Sum, i, out)
		}
	}
}

func centered(x []float64) []float64 {
	var mean float64
	for _, v := range x {
		mean += v / float64(len(x))
	}
	for j := range x {
		x[j] -= mean
	}
	return x
}

// AddNormBackward implements kernels.Layers.
func (Backend) AddNormBackward(d kernels.NormGrads, n kernels.Norm) {
	dGain := make([]float64, n.Gain.Cols)
	for i := range d.Out.Rows {
		addToRow(d.Sum, i, normalizeBackward(dGain, row(d.Out, i), row(n.Sum, i), row(n.Gain, 0), n.Eps))
		setRow(d.Delta, i, row(d.Sum, i))
	}
	if d.Gain.Present() {
		addToRow(d.Gain, 0, dGain)
	}
}

// HeadNorm implements kernels.Layers.
func (Backend) HeadNorm(x, saved, gain kernels.Tensor, eps float32) {
	for i := range x.Rows {
		setRow(saved, i, row(x, i))
		setRow(x, i, normalize(row(x, i), row(gain, 0), eps))
	}
}

// HeadNormBackward implements kernels.Layers.
func (Backend) HeadNormBackward(dx, dGain, saved, gain kernels.Tensor, eps float32) {
	sum := make([]float64, gain.Cols)
	for i := range dx.Rows {
		setRow(dx, i, normalizeBackward(sum, row(dx, i), row(saved, i), row(gain, 0), eps))
	}
	if dGain.Present() {
		addToRow(dGain, 0, sum)
	}
}

// RoPE implements kernels.Layers.
func (Backend) RoPE(x, angles kernels.Tensor, inverse bool) {
	half := angles.Cols / 2
	for i := range x.Rows {
		v, turn := row(x, i), row(angles, i)
		for head := 0; head < x.Cols; head += angles.Cols {
			for j := range half {
				a, b, cos, sin := v[head+j], v[head+half+j], turn[j], turn[half+j]
				if inverse {
					sin = -sin
				}
				v[head+j], v[head+half+j] = a*cos-b*sin, b*cos+a*sin
			}
		}
		setRow(x, i, v)
	}
}

func sigmoid(x float64) float64 { return 1 / (1 + math.Exp(-x)) }

// SwiGLU implements kernels.Layers.
func (Backend) SwiGLU(dst, gateUp kernels.Tensor) {
	for i := range dst.Rows {
		v := row(gateUp, i)
		for j, up := range v[dst.Cols:] {
			v[j] *= sigmoid(v[j]) * up
		}
		setRow(dst, i, v)
	}
}

// SwiGLUBackward implements kernels.Layers.
func (Backend) SwiGLUBackward(dGateUp, dDst, gateUp kernels.Tensor) {
	for i := range dDst.Rows {
		v := row(gateUp, i)
		for j, d := range row(dDst, i) {
			gate, up := v[j], v[dDst.Cols+j]
			s := sigmoid(gate)
			v[j], v[dDst.Cols+j] = d*up*s*(1+gate*(1-s)), d*gate*s
		}
		setRow(dGateUp, i, v)
	}
}

// GELU implements kernels.Layers.
func (Backend) GELU(x, bias kernels.Tensor, curve kernels.Curve) {
	for i := range x.Rows {
		values := row(x, i)
		addScaled(values, 1, row(bias, 0))
		for j, v := range values {
			step := math.Erf(v / math.Sqrt2)
			if curve == kernels.Tanh {
				step = math.Tanh(math.Sqrt(2/math.Pi) * (v + 0.044715*v*v*v))
			}
			values[j] = v * (1 + step) / 2
		}
		setRow(x, i, values)
	}
}

// Dropout implements kernels.Layers.
func (Backend) Dropout(dst, src, keys kernels.Tensor, salt uint32, rate float32) {
	for i, key := range items[uint32](keys) {
		out := make([]float64, dst.Cols)
		for j, v := range row(src, i) {
			if kernels.Kept(key, salt, uint32(j), rate) {
				out[j] = v / (1 - float64(rate))
			}
		}
		setRow(dst, i, out)
	}
}
