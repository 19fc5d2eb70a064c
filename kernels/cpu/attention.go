package cpu

import (
	"math"
	"slices"

	"pathfinder/kernels"
)

// queryRows is how many queries meet the keys at once.
const queryRows = 48

// past is one head's keys and values for a run of tokens.
type past struct {
	keys   panels // [dim, tokens]
	values panels // [tokens, dim]
}

func (p past) len() int { return p.keys.cols }

func (p past) slice(start, n int) past {
	if n == 0 {
		return past{}
	}
	return past{p.keys.columns(start, n), p.values.slice(start, n)}
}

func softmaxScale(dim int) float32 { return float32(1 / math.Sqrt(float64(dim))) }

var banned = slices.Repeat([]float32{kernels.Banned}, widestVector)

// attend computes out for the queries q, which see all of prefix. Each sees one
// more of own than the last if causal, and the last sees it all. Training and
// decoding both come here, so they agree to the bit.
func (w *worker) attend(out, logSums, q matrix, prefix, own past, causal bool) {
	offset := kernels.RoundUp(prefix.len(), widestVector)
	scores := w.block[0].matrix(kernels.F32, q.rows, offset+own.len()+w.width)
	weights := w.block[1].matrix(q.dtype, q.rows, kernels.RoundUp(offset+own.len(), widestVector))
	if prefix.len() > 0 {
		w.multiply(scores, q.left(), prefix.keys.padded(), false)
	}
	w.multiply(scores.columns(offset, own.len()), q.left(), own.keys.padded(), false)

	scale, totals := softmaxScale(q.cols), w.rows[1].floats(q.rows)
	for i := range q.rows {
		seen := offset + own.len()
		if causal {
			seen -= q.rows - 1 - i
		}
		row := scores.floats(i)[:kernels.RoundUp(seen, widestVector)]
		copy(row[prefix.len():offset], banned)
		copy(row[seen:], banned)
		shift := w.greatest(row) * scale
		if q.dtype == kernels.BF16 {
			totals[i] = w.expNarrow(weights.halves(i)[:len(row)], row, scale, -shift)
		} else {
			totals[i] = w.exp(weights.floats(i)[:len(row)], row, scale, -shift)
		}
		clear(weights.bytes(i)[len(row)*q.dtype.Size():])
		if logSums.present() {
			logSums.floats(i)[0] = shift + float32(math.Log(float64(totals[i])))
		}
	}

	sums := w.block[2].matrix(kernels.F32, q.rows, kernels.RoundUp(q.cols, w.width))
	w.multiply(sums, weights.columns(offset, own.len()).left(), own.values.padded(), false)
	if prefix.len() > 0 {
		w.multiply(sums, weights.left(), prefix.values.padded(), true)
	}
	for i, total := range totals {
		row := sums.floats(i)[:q.cols]
		w.scale(row, row, 1/total)
		w.write(out, i, row)
	}
}

// batch is a packed batch, seen by segment and head.
type batch struct {
	kernels.Heads
	segments []kernels.Segment
	prefixes []int // the index of each segment's prefix, or -1
	qkv      matrix
}

func newBatch(a kernels.Attend) *batch {
	b := &batch{Heads: a.Heads, segments: a.Segments.List, qkv: matrixOf(a.QKV)}
	for _, s := range b.segments {
		prefix := -1
		if s.PrefixLen > 0 {
			prefix, _ = slices.BinarySearchFunc(b.segments, s.PrefixStart, func(s kernels.Segment, start int32) int {
				return int(s.Start - start)
			})
		}
		b.prefixes = append(b.prefixes, prefix)
	}
	return b
}

func (b *batch) head(m matrix, index int) matrix { return m.columns(index*b.Dim, b.Dim) }

// shared returns the index, in what packHeads returns, of the KV head that a
// query head reads in a segment.
func (b *batch) shared(segment, head int) int { return segment*b.KV + head/(b.Query/b.KV) }

// packHeads packs the KV heads that start at head first, or their transposes,
// for each segment.
func (b *Backend) packHeads(s *scratch, in *batch, first int, transpose bool) []panels {
	all, offsets := make([]panels, len(in.segments)*in.KV), make([]int, len(in.segments)*in.KV+1)
	for i := range all {
		all[i] = b.layout(in.qkv.dtype, int(in.segments[i/in.KV].Len), in.Dim)
		if transpose {
			all[i] = b.layout(in.qkv.dtype, all[i].cols, all[i].depth)
		}
		offsets[i+1] = offsets[i] + all[i].size()
	}
	data := s.bytes(offsets[len(all)])
	b.pool.run(len(all), func(w *worker, i int) {
		segment := in.segments[i/in.KV]
		src := in.head(in.qkv, first+i%in.KV).slice(int(segment.Start), int(segment.Len))
		all[i].data = data[offsets[i]:offsets[i+1]]
		if transpose {
			w.packTransposed(all[i], src)
		} else {
			w.pack(all[i], src)
		}
	})
	return all
}

func (b *Backend) packPast(in *batch) (keys, values []panels) {
	return b.packHeads(&b.shared[0], in, in.Query, true), b.packHeads(&b.shared[1], in, in.Query+in.KV, false)
}

// queryBlock is n rows of a segment, from an offset in it.
type queryBlock struct{ segment, from, n int }

func (b *batch) queryBlocks() (blocks []queryBlock) {
	for i, s := range b.segments {
		for from := 0; from < int(s.Len); from += queryRows {
			blocks = append(blocks, queryBlock{i, from, min(queryRows, int(s.Len)-from)})
		}
	}
	return blocks
}

// Attend implements kernels.Attention.
func (b *Backend) Attend(a kernels.Attend) {
	in, out, logSums := newBatch(a), matrixOf(a.Out), matrixOf(a.LogSum)
	keys, values := b.packPast(in)
	pastOf := func(segment, head int) past {
		if segment < 0 {
			return past{}
		}
		return past{keys[in.shared(segment, head)], values[in.shared(segment, head)]}
	}
	blocks := in.queryBlocks()
	b.pool.run(len(blocks)*in.Query, func(w *worker, task int) {
		k, head := blocks[task/in.Query], task%in.Query
		start := int(in.segments[k.segment].Start) + k.from
		w.attend(in.head(out, head).slice(start, k.n), logSums.columns(head, 1).slice(start, k.n), in.head(in.qkv, head).slice(start, k.n),
			pastOf(in.prefixes[k.segment], head), pastOf(k.segment, head).slice(0, k.from+k.n), true)
	})
}

// AttendWhole implements kernels.Attention.
func (b *Backend) AttendWhole(a kernels.Attend) {
	in, out := newBatch(a), matrixOf(a.Out)
	keys, values := b.packPast(in)
	blocks := in.queryBlocks()
	// A head's blocks are consecutive tasks, so its keys stay in the cache.
	b.pool.run(in.Query*len(blocks), func(w *worker, task int) {
		head, k := task/len(blocks), blocks[task%len(blocks)]
		start, at := int(in.segments[k.segment].Start)+k.from, in.shared(k.segment, head)
		w.attend(in.head(out, head).slice(start, k.n), matrix{}, in.head(in.qkv, head).slice(start, k.n), past{}, past{keys[at], values[at]}, false)
	})
}

// cached returns one head of a KV cache, which holds panels, so that decoding
// packs nothing. Values are rows of words that no panel pads; they come before
// the keys, so reading past their end stays inside the cache.
func (b *Backend) cached(cache kernels.Tensor, h kernels.Heads, head int) past {
	data, size := items[byte](cache), cache.Rows*h.Dim*cache.DType.Size()
	p := past{b.layout(cache.DType, h.Dim, cache.Rows), b.layout(cache.DType, cache.Rows, h.Dim)}
	p.values.data, p.values.step, p.values.next = data[head*size:], 4*h.Dim, 4*b.width
	p.keys.data = data[(h.KV+head)*size:]
	return p
}

// Remember implements kernels.Attention.
func (b *Backend) Remember(cache, qkv, rows kernels.Tensor, h kernels.Heads) {
	in, slots := &batch{Heads: h, qkv: matrixOf(qkv)}, items[int32](rows)
	b.pool.each(h.KV, 8*len(slots)*h.Dim, func(_ *worker, head int) {
		p := b.cached(cache, h, head)
		keys, values := in.head(in.qkv, h.Query+head), in.head(in.qkv, h.Query+h.KV+head)
		for i, row := range slots {
			slot := int(row)
			column := kernels.Cast[uint32](p.keys.columns(slot, 1).data)[slot%b.width:]
			for step, word := range kernels.Cast[uint32](keys.bytes(i)) {
				column[step*b.width] = word
			}
			to := p.values.slice(slot, 1).data
			if cache.DType == kernels.F32 {
				copy(to, values.bytes(i))
				continue
			}
			halves := kernels.Cast[uint16](to)[slot%2:]
			for j, half := range values.halves(i) {
				halves[2*j] = half
			}
		}
	})
}

// Recall implements kernels.Attention.
func (b *Backend) Recall(out, qkv, cache, segments kernels.Tensor, h kernels.Heads) {
	list, width := items[kernels.Segment](segments), h.Query/h.KV*h.Dim
	// A head's samples are consecutive tasks, so a shared prefix is read from memory once.
	b.pool.run(h.KV*len(list), func(w *worker, task int) {
		head, i := task/len(list), task%len(list)
		group := func(t kernels.Tensor) matrix { return matrixOf(t).columns(head*width, width).fold(i, h.Dim) }
		p, s := b.cached(cache, h, head), list[i]
		w.attend(group(out), matrix{}, group(qkv), p.slice(int(s.PrefixStart), int(s.PrefixLen)), p.slice(int(s.Start), int(s.Len)), false)
	})
}
