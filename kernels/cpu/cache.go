package cpu

import (
	"runtime"

	"pathfinder/kernels"
)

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
	const run = 8
	runs := kernels.CeilDiv(len(slots), run)
	// The order is Recall's, so a thread will mostly read what it wrote.
	b.pool.each(h.KV*runs, 8*min(run, len(slots))*h.Dim, func(_ *worker, task int) {
		head, first := task/runs, task%runs*run
		p, tokens := b.cached(cache, h, head), slots[first:min(first+run, len(slots))]
		keys, values := in.head(in.qkv, h.Query+head), in.head(in.qkv, h.Query+h.KV+head)
		// A key's words are each in a cache line of their own. Loads wait for many at once, and stores for few.
		var touched uint32
		for _, token := range tokens {
			column := p.key(int(token))
			for step := range p.keys.steps() {
				touched += column[step*p.keys.width]
			}
		}
		runtime.KeepAlive(touched)
		for i, token := range tokens {
			p.set(int(token), keys.bytes(first+i), values.bytes(first+i))
		}
	})
}

// key returns a token's key as every width-th word.
func (p *past) key(token int) []uint32 {
	return kernels.Cast[uint32](p.keys.data[token/p.keys.width*p.keys.next:])[token%p.keys.width:]
}

// set stores one token's key and value.
func (p *past) set(token int, key, value []byte) {
	column, width := p.key(token), p.keys.width
	for step, word := range kernels.Cast[uint32](key) {
		column[step*width] = word
	}
	if p.values.dtype == kernels.F32 {
		copy(p.values.data[token*p.values.step:], value)
		return
	}
	halves := kernels.Cast[uint16](p.values.data[token/2*p.values.step:])[token%2:]
	for j, half := range kernels.Cast[uint16](value) {
		halves[2*j] = half
	}
}

// before has next come from memory while p is in use.
func (p past) before(next past) past {
	if p.len() > 0 && next.len() > 0 {
		p.keys.then, p.values.then = &next.keys.data[0], &next.values.data[0]
	}
	return p
}

// mostKin is the most samples that meet a shared prefix at once.
const mostKin = 8

// kin cuts list into runs of at most limit that share a prefix, and returns their bounds.
func kin(list []kernels.Segment, limit int) []int {
	bounds := make([]int, 1, len(list)+1)
	for i := 1; i < len(list); i++ {
		first := bounds[len(bounds)-1]
		if s := list[i]; i-first == limit || s.PrefixLen == 0 || s.PrefixStart != list[first].PrefixStart || s.PrefixLen != list[first].PrefixLen {
			bounds = append(bounds, i)
		}
	}
	return append(bounds, len(list))
}

// Recall implements kernels.Attention. A task is one KV head of samples that share
// a prefix, which it reads once.
func (b *Backend) Recall(out, qkv, cache, segments kernels.Tensor, h kernels.Heads) {
	list, group := items[kernels.Segment](segments), h.Query/h.KV
	bounds := kin(list, min(mostKin, max(1, h.KV*len(list)/(2*len(b.pool.workers)))))
	runs, to, from := len(bounds)-1, matrixOf(out), matrixOf(qkv)
	b.pool.run(h.KV*runs, func(w *worker, task int) {
		head, first, end := task/runs, bounds[task%runs], bounds[task%runs+1]
		heads := func(m matrix, sample int) matrix { return m.columns(head*group*h.Dim, group*h.Dim).fold(sample, h.Dim) }
		now := b.cached(cache, h, head)
		later, following := now, list[end:]
		if end == len(list) && head+1 < h.KV {
			later, following = b.cached(cache, h, head+1), list
		}
		prefix := now.prefixOf(list[first])
		if len(following) > 0 {
			prefix = prefix.before(later.prefixOf(following[0]))
		}
		var own [mostKin]past
		q := w.block[3].matrix(from.dtype, (end-first)*group, h.Dim)
		for n, s := range list[first:end] {
			if own[n] = now.ownOf(s); n < len(following) {
				own[n] = own[n].before(later.ownOf(following[n]))
			}
			copyRows(q.slice(n*group, group), heads(from, first+n))
		}
		sums := w.attend(matrix{}, q, prefix, own[:end-first], false)
		for n := range end - first {
			w.writeRows(heads(to, first+n), sums.slice(n*group, group))
		}
	})
}

func (p past) prefixOf(s kernels.Segment) past { return p.slice(int(s.PrefixStart), int(s.PrefixLen)) }
func (p past) ownOf(s kernels.Segment) past    { return p.slice(int(s.Start), int(s.Len)) }
