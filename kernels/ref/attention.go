package ref

import (
	"math"

	"pathfinder/kernels"
)

// visible lists a segment's prefix and its first n rows.
func visible(s kernels.Segment, n int32) (seen []int32) {
	for j := range s.PrefixLen {
		seen = append(seen, s.PrefixStart+j)
	}
	for j := range n {
		seen = append(seen, s.Start+j)
	}
	return seen
}

// head picks one query head's parts out of rows.
type head struct {
	kernels.Heads
	index int
}

func (h head) scale() float64 { return 1 / math.Sqrt(float64(h.Dim)) }

func (h head) query(row []float64) []float64 { return row[h.index*h.Dim:][:h.Dim] }

// key and value count from the end, to serve rows of qkv and of a cache alike.
func (h head) key(row []float64) []float64 { return h.value(row[:len(row)-h.KV*h.Dim]) }

func (h head) value(row []float64) []float64 {
	return row[len(row)-(h.KV-h.index/(h.Query/h.KV))*h.Dim:][:h.Dim]
}

func (h head) weights(q []float64, kv [][]float64, seen []int32) (p []float64, logSum float64) {
	scores := make([]float64, len(seen))
	for n, j := range seen {
		scores[n] = dot(h.query(q), h.key(kv[j]))
	}
	return softmax(scores, h.scale())
}

// attend returns the output and the log-sum-exps of one row.
func attend(heads kernels.Heads, q []float64, kv [][]float64, seen []int32) (out, logSums []float64) {
	out = make([]float64, heads.Query*heads.Dim)
	for index := range heads.Query {
		h := head{heads, index}
		p, logSum := h.weights(q, kv, seen)
		for n, j := range seen {
			addScaled(h.query(out), p[n], h.value(kv[j]))
		}
		logSums = append(logSums, logSum)
	}
	return out, logSums
}

// Attend implements kernels.Attention.
func (Backend) Attend(a kernels.Attend) {
	qkv := rows(a.QKV)
	for _, s := range a.Segments.List {
		for n := range s.Len {
			i := int(s.Start + n)
			out, logSums := attend(a.Heads, qkv[i], qkv, visible(s, n+1))
			setRow(a.Out, i, out)
			setRow(a.LogSum, i, logSums)
		}
	}
}

// AttendWhole implements kernels.Attention.
func (Backend) AttendWhole(a kernels.Attend) {
	qkv := rows(a.QKV)
	for _, s := range a.Segments.List {
		for i := s.Start; i < s.Start+s.Len; i++ {
			out, _ := attend(a.Heads, qkv[i], qkv, visible(s, s.Len))
			setRow(a.Out, int(i), out)
		}
	}
}

// AttendBackward implements kernels.Attention.
func (Backend) AttendBackward(dQKV, dOut kernels.Tensor, a kernels.Attend) {
	qkv, grads := rows(a.QKV), zeros(dQKV.Rows, dQKV.Cols)
	for _, s := range a.Segments.List {
		for n := range s.Len {
			i, seen := int(s.Start+n), visible(s, n+1)
			for index := range a.Heads.Query {
				h := head{a.Heads, index}
				d := h.query(row(dOut, i))
				p, _ := h.weights(qkv[i], qkv, seen)
				var mean float64
				for k, j := range seen {
					mean += p[k] * dot(d, h.value(qkv[j]))
				}
				for k, j := range seen {
					dScore := p[k] * (dot(d, h.value(qkv[j])) - mean) * h.scale()
					addScaled(h.query(grads[i]), dScore, h.key(qkv[j]))
					addScaled(h.key(grads[j]), dScore, h.query(qkv[i]))
					addScaled(h.value(grads[j]), p[k], d)
				}
			}
		}
	}
	for i, values := range grads {
		setRow(dQKV, i, values)
	}
}

// Remember implements kernels.Attention.
func (Backend) Remember(cache, qkv, slots kernels.Tensor, h kernels.Heads) {
	for i, slot := range items[int32](slots) {
		setRow(cache, int(slot), row(qkv, i)[h.Query*h.Dim:])
	}
}

// Recall implements kernels.Attention.
func (Backend) Recall(out, qkv, cache, segments kernels.Tensor, h kernels.Heads) {
	kv := rows(cache)
	for i, s := range items[kernels.Segment](segments) {
		values, _ := attend(h, row(qkv, i), kv, visible(s, s.Len))
		setRow(out, i, values)
	}
}
