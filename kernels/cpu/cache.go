package cpu

import "pathfinder/kernels"

// cached returns the heads of a KV cache, which holds panels, so that decoding
// packs nothing. Values are rows of words that no panel pads; they come before
// the keys, so reading past their end stays inside the cache.
func (b *Backend) cached(cache kernels.Tensor, h kernels.Heads) []kvHead {
	data, size := items[byte](cache), cache.Rows*h.Dim*cache.DType.Size()
	heads := make([]kvHead, h.KV)
	for i := range heads {
		p := &heads[i]
		p.keys, p.values = b.layout(cache.DType, h.Dim, cache.Rows), b.layout(cache.DType, cache.Rows, h.Dim)
		p.values.data, p.values.step, p.values.next = data[i*size:], 4*h.Dim, 4*b.width
		p.keys.data = data[(h.KV+i)*size:]
	}
	return heads
}

// key returns where a token's key begins. Its words are a step apart.
func (p *kvHead) key(token int) []byte {
	return p.keys.data[token/p.keys.width*p.keys.next+token%p.keys.width*4:]
}

// value returns the row of words that holds a token's value.
func (p *kvHead) value(token int) []byte {
	return p.values.data[token/perWord(p.values.dtype)*p.values.step:][:p.values.step]
}

func (p *kvHead) set(token int, key, value []byte) {
	column, width := kernels.Cast[uint32](p.key(token)), p.keys.width
	for step, word := range kernels.Cast[uint32](key) {
		column[step*width] = word
	}
	if p.values.dtype == kernels.F32 {
		copy(p.value(token), value)
		return
	}
	halves := kernels.Cast[uint16](p.value(token))[token%2:]
	for j, half := range kernels.Cast[uint16](value) {
		halves[2*j] = half
	}
}

// fetch starts to bring in size bytes of each of some rows, to be written. Stores that
// find their lines in memory or in another core wait for few at a time, and hold up all later ones.
func (w *worker) fetch(data []byte, stride, rows, size int) {
	for at := 0; at < size && w.lanes > 0; at += 64 {
		fetchVectors(&data[at], stride, rows)
	}
}

// Remember implements kernels.Attention.
func (b *Backend) Remember(cache, qkv, rows kernels.Tensor, h kernels.Heads) {
	const run = 8
	in, slots, heads := matrixOf(qkv), items[int32](rows), b.cached(cache, h)
	runs, size := kernels.CeilDiv(len(slots), run), h.Dim*qkv.DType.Size()
	// The order is Recall's, so a thread will mostly read what it wrote.
	b.pool.each(h.KV*runs, 8*min(run, len(slots))*h.Dim, func(w *worker, task int) {
		head, first := task/runs, task%runs*run
		p, tokens := &heads[head], slots[first:min(first+run, len(slots))]
		key, value := (h.Query+head)*size, (h.Query+h.KV+head)*size
		w.fetch(in.bytes(first)[key:], in.stride, len(tokens), size)
		w.fetch(in.bytes(first)[value:], in.stride, len(tokens), size)
		for _, token := range tokens {
			w.fetch(p.key(int(token)), p.keys.step, p.keys.steps(), 4)
			w.fetch(p.value(int(token)), 0, 1, p.values.step)
		}
		for i, token := range tokens {
			row := in.bytes(first + i)
			p.set(int(token), row[key:][:size], row[value:][:size])
		}
	})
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
	list, heads, to, from := items[kernels.Segment](segments), b.cached(cache, h), matrixOf(out), matrixOf(qkv)
	bounds := kin(list, min(mostKin, max(1, h.KV*len(list)/(2*len(b.pool.workers)))))
	runs, group, token := len(bounds)-1, h.Query/h.KV, h.Dim*cache.DType.Size()
	b.pool.run(h.KV*runs, func(w *worker, task int) {
		head, first, end := task/runs, bounds[task%runs], bounds[task%runs+1]
		at, size := head*group*token, group*token // of a sample's queries
		w.fetch(to.bytes(first)[at:], to.stride, end-first, size)
		next, skipped := list[end:], 0
		if end < len(list) {
			w.fetch(from.bytes(end)[at:], from.stride, min(end-first, len(next)), size)
		} else if head+1 < h.KV {
			next, skipped = list, cache.Rows
		}

		var own [mostKin]past
		prefix := past{kvHead: &heads[head], start: int(list[first].PrefixStart), len: int(list[first].PrefixLen)}
		if len(next) > 0 {
			prefix.ahead = (skipped + int(next[0].PrefixStart) - prefix.start) * token
		}
		rows := (end - first) * group
		q := matrix{w.block[3].bytes(rows * token), from.dtype, rows, h.Dim, token}
		for n, s := range list[first:end] {
			own[n] = past{kvHead: &heads[head], start: int(s.Start), len: int(s.Len)}
			if n < len(next) {
				own[n].ahead = (skipped + int(next[n].Start-s.Start)) * token
			}
			copy(q.data[n*size:], from.bytes(first + n)[at:][:size])
		}
		w.attend(&q, nil, &q, prefix, own[:end-first], false)
		for n := range end - first {
			copy(to.bytes(first + n)[at:][:size], q.data[n*size:])
		}
	})
}
