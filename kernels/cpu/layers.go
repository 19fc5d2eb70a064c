package cpu

import (
	"slices"

	"pathfinder/kernels"
)

// eachRow calls task for each row of t.
func (b *Backend) eachRow(t kernels.Tensor, task func(w *worker, i int)) {
	b.pool.each(t.Rows, t.Cols, task)
}

// sumRows calls task for each row. It also adds to cols of sums, which are then
// added to dst, unless that is left out.
func (b *Backend) sumRows(dst kernels.Tensor, rows, cols int, task func(w *worker, i int, sums []float32)) {
	const run = 16 // fixed, so that threads do not change the order of the sum
	partial := b.shared[0].matrix(kernels.F32, kernels.CeilDiv(rows, run), cols)
	b.pool.run(partial.rows, func(w *worker, part int) {
		clear(partial.floats(part))
		for i := part * run; i < min(rows, (part+1)*run); i++ {
			task(w, i, partial.floats(part))
		}
	})
	if !dst.Present() {
		return
	}
	w := b.pool.workers[0]
	for part := 1; part < partial.rows; part++ {
		w.addTo(partial, 0, partial.floats(part))
	}
	w.addTo(matrixOf(dst), 0, partial.floats(0))
}

// vector returns a tensor of one row as F32, for all workers to read.
func (b *Backend) vector(t kernels.Tensor) []float32 { return b.vectorIn(1, t) }

// vectorIn is vector for a call that has several. One that is left out is nil.
func (b *Backend) vectorIn(slot int, t kernels.Tensor) []float32 {
	if !t.Present() {
		return nil
	}
	wide := b.shared[slot].matrix(kernels.F32, 1, t.Cols)
	b.convert(wide, matrixOf(t))
	return wide.floats(0)
}

// Gather implements kernels.Layers.
func (b *Backend) Gather(dst, table, ids kernels.Tensor) {
	out, from := matrixOf(dst), sourceOf(table)
	b.eachRow(dst, func(w *worker, i int) {
		if id := int(items[int32](ids)[i]); id >= 0 {
			w.copyRow(out.bytes(i), &from, id)
		}
	})
}

// GatherBackward implements kernels.Layers.
func (b *Backend) GatherBackward(dTable, dDst, ids kernels.Tensor) {
	rowsOf := map[int32][]int{}
	var distinct []int32
	for i, id := range items[int32](ids) {
		if id >= 0 && rowsOf[id] == nil {
			distinct = append(distinct, id)
		}
		rowsOf[id] = append(rowsOf[id], i)
	}
	table, d := matrixOf(dTable), matrixOf(dDst)
	b.pool.each(len(distinct), d.cols, func(w *worker, n int) {
		id := distinct[n]
		sum := w.read(0, table, int(id))
		for _, i := range rowsOf[id] {
			w.add(sum, sum, w.read(1, d, i), 1)
		}
		w.write(table, int(id), sum)
	})
}

// AddBias implements kernels.Layers.
func (b *Backend) AddBias(x, bias kernels.Tensor) {
	m, values := matrixOf(x), b.vector(bias)
	b.eachRow(x, func(w *worker, i int) { w.addTo(m, i, values) })
}

// AddBiasBackward implements kernels.Layers.
func (b *Backend) AddBiasBackward(dBias, dx kernels.Tensor) {
	m := matrixOf(dx)
	b.sumRows(dBias, dx.Rows, dx.Cols, func(w *worker, i int, sums []float32) { w.add(sums, sums, w.read(0, m, i), 1) })
}

// RoPE implements kernels.Layers.
func (b *Backend) RoPE(x, angles kernels.Tensor, inverse bool) {
	m, turns, half, sign := matrixOf(x), matrixOf(angles), angles.Cols/2, float32(1)
	if inverse {
		sign = -1
	}
	b.eachRow(x, func(w *worker, i int) {
		row, turn := w.read(0, m, i), turns.floats(i)
		for head := range slices.Chunk(row, 2*half) {
			w.rotate(head[:half], head[half:], turn, turn[half:], sign)
		}
		w.write(m, i, row)
	})
}

// SwiGLU implements kernels.Layers.
func (b *Backend) SwiGLU(dst, gateUp kernels.Tensor) {
	out, in := matrixOf(dst), matrixOf(gateUp)
	b.eachRow(gateUp, func(w *worker, i int) {
		if n := out.cols; in.dtype == kernels.BF16 {
			w.swigluBF16(out.halves(i), in.halves(i), in.halves(i)[n:])
		} else {
			w.swiglu(out.floats(i), in.floats(i), in.floats(i)[n:])
		}
	})
}

// SwiGLUBackward implements kernels.Layers.
func (b *Backend) SwiGLUBackward(dGateUp, dDst, gateUp kernels.Tensor) {
	dIn, dOut, in := matrixOf(dGateUp), matrixOf(dDst), matrixOf(gateUp)
	b.eachRow(gateUp, func(w *worker, i int) {
		if n := dOut.cols; in.dtype == kernels.BF16 {
			w.swigluBackwardBF16(dIn.halves(i)[:n], dIn.halves(i)[n:], dOut.halves(i), in.halves(i), in.halves(i)[n:])
		} else {
			w.swigluBackward(dIn.floats(i)[:n], dIn.floats(i)[n:], dOut.floats(i), in.floats(i), in.floats(i)[n:])
		}
	})
}

// GELU implements kernels.Layers.
func (b *Backend) GELU(x, bias kernels.Tensor, curve kernels.Curve) {
	m, biases, gelu := matrixOf(x), b.vector(bias), b.geluErf
	if curve == kernels.Tanh {
		gelu = b.geluTanh
	}
	b.eachRow(x, func(w *worker, i int) {
		row := w.read(0, m, i)
		gelu(row, biases)
		w.write(m, i, row)
	})
}

// Dropout implements kernels.Layers.
func (b *Backend) Dropout(dst, src, keys kernels.Tensor, salt uint32, rate float32) {
	out, in, rowKeys := matrixOf(dst), matrixOf(src), items[uint32](keys)
	scale, limit := 1/(1-rate), kernels.DropThreshold(rate)-1
	b.eachRow(dst, func(w *worker, i int) {
		if key := kernels.Mix(rowKeys[i] ^ salt); in.dtype == kernels.BF16 {
			w.dropoutBF16(out.halves(i), in.halves(i), scale, key, limit)
		} else {
			w.dropout(out.floats(i), in.floats(i), scale, key, limit)
		}
	})
}
