package cpu

import (
	"math"
	"slices"

	"pathfinder/kernels"
)

// queryRows is how many queries meet the keys at once.
const queryRows = 48

// attend sets out for the queries q, which see all of prefix. They come in equal
// runs, one for each of own. Each sees one more of its own than the last if
// causal, and the last sees it all. Training and decoding both come here, and no
// row depends on another, so they agree to the bit. logSums is optional, and out may be q.
func (w *worker) attend(out, logSums, q *matrix, prefix past, own []past, causal bool) {
	offset, run, longest := kernels.RoundUp(prefix.len, widestVector), q.rows/len(own), 0
	for _, p := range own {
		longest = max(longest, p.len)
	}
	scores := w.block[0].matrix(kernels.F32, q.rows, offset+longest+w.width)
	weights := w.block[1].matrix(q.dtype, q.rows, kernels.RoundUp(offset+longest, widestVector))
	sums := w.block[2].matrix(kernels.F32, q.rows, kernels.RoundUp(q.cols, w.width))
	shifts, totals := w.rows[1].floats(q.rows), w.rows[2].floats(q.rows)

	w.score(scores.strip(0, 0), q.strip(0, 0), q.rows, prefix)
	for n, p := range own {
		v := sight{from: n * run, to: (n + 1) * run, first: offset + p.len, gap: prefix.len, gapEnd: offset}
		if causal {
			v.first, v.growth = v.first-(run-1), 1
		}
		w.score(scores.strip(v.from, offset), q.strip(v.from, 0), run, p)
		w.softmax(&weights, &scores, shifts, totals, &v, softmaxScale(q.cols))
		w.blend(sums.strip(v.from, 0), weights.strip(v.from, offset), run, p, false)
	}
	w.blend(sums.strip(0, 0), weights.strip(0, 0), q.rows, prefix, true)

	sums.cols = q.cols
	for i, total := range totals {
		w.scale(sums.floats(i), sums.floats(i), 1/total)
	}
	w.writeRows(*out, sums)
	if logSums != nil {
		for i, total := range totals {
			logSums.floats(i)[0] = shifts[i] + float32(math.Log(float64(total)))
		}
	}
}

// writeRows sets dst to src, which is F32.
func (w *worker) writeRows(dst, src matrix) {
	if dst.dtype == kernels.F32 {
		copyRows(dst, src)
		return
	}
	for i := range dst.rows {
		w.narrow(dst.halves(i), src.floats(i))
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
func (b *Backend) Attend(a kernels.Attend) { b.attendBatch(a, true) }

// AttendWhole implements kernels.Attention.
func (b *Backend) AttendWhole(a kernels.Attend) { b.attendBatch(a, false) }

func (b *Backend) attendBatch(a kernels.Attend, causal bool) {
	in, out, logSums := newBatch(a), matrixOf(a.Out), matrixOf(a.LogSum)
	keys, values := b.packHeads(&b.shared[0], in, in.Query, true), b.packHeads(&b.shared[1], in, in.Query+in.KV, false)
	heads := make([]kvHead, len(keys))
	for i := range heads {
		heads[i] = kvHead{keys[i], values[i]}
	}
	pastOf := func(segment, head int) past {
		if segment < 0 {
			return past{}
		}
		return past{kvHead: &heads[in.shared(segment, head)], len: int(in.segments[segment].Len)}
	}
	blocks, group := in.queryBlocks(), in.Query/in.KV
	// The tasks that read a KV head are consecutive, so it stays in the processor's cache.
	b.pool.run(len(blocks)*in.Query, func(w *worker, task int) {
		k, head := blocks[task/group%len(blocks)], task/group/len(blocks)*group+task%group
		start := int(in.segments[k.segment].Start) + k.from
		q, to, own := in.head(in.qkv, head).slice(start, k.n), in.head(out, head).slice(start, k.n), pastOf(k.segment, head)
		var logs *matrix
		if causal {
			own.len, logs = k.from+k.n, new(logSums.columns(head, 1).slice(start, k.n))
		}
		w.attend(&to, logs, &q, pastOf(in.prefixes[k.segment], head), []past{own}, causal)
	})
}
