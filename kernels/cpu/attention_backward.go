package cpu

import (
	"runtime"
	"slices"
	"sync/atomic"

	"pathfinder/kernels"
)

// A task of the backward pass has one KV head and a run of tokens. Its queries are
// those tokens' heads that read the KV head, and they meet a block of keys at a time.
const (
	backwardTokens  = 64 // at most: more would compute much that the causal mask hides
	backwardQueries = 128
	backwardKeys    = 96
)

// attendBackward holds what the tasks of one AttendBackward share.
//
// Tasks add to the gradients of a block of keys in turn, so threads do not change
// the order of the sum. They start in that order too, so none waits for long.
type attendBackward struct {
	*batch
	out, dOut, logSums, dQKV matrix
	keys                     []panels
	// These have a row for each KV head and token.
	dKV   matrix         // F32: the gradients of the key and then the value
	turns []atomic.Int32 // at a block's first key: the tasks that have added to it

	broken atomic.Bool // a task has panicked, so its turns will never pass
}

// queryRun is a task's tokens, and its turns at their own segment and at its prefix.
type queryRun struct {
	queryBlock
	turn, prefixTurn int32
}

// AttendBackward implements kernels.Attention.
func (b *Backend) AttendBackward(dQKV, dOut kernels.Tensor, a kernels.Attend) {
	in, n := newBatch(a), dQKV.Rows
	g := &attendBackward{
		batch: in, out: matrixOf(a.Out), dOut: matrixOf(dOut), logSums: matrixOf(a.LogSum), dQKV: matrixOf(dQKV),
		keys: b.packHeads(&b.shared[0], in, in.Query, false),
		dKV:  b.shared[1].matrix(kernels.F32, in.KV*n, 2*in.Dim), turns: make([]atomic.Int32, in.KV*n),
	}
	runs, started := in.queryRuns(), make([]atomic.Int32, in.KV)
	b.pool.run(in.KV*len(runs), func(w *worker, task int) {
		head, finished := task/len(runs), false
		defer func() {
			if !finished {
				g.broken.Store(true)
			}
		}()
		g.run(w, runs[started[head].Add(1)-1], head)
		finished = true
	})
}

// queryRuns goes from the batch's end to its start. So a segment's first turn is
// that of a run which sees all its keys, and the short tasks come last.
func (b *batch) queryRuns() (runs []queryRun) {
	tokens := max(min(backwardTokens, backwardQueries*b.KV/b.Query), 1)
	turns := make([]int32, len(b.segments))
	take := func(segment int) int32 {
		turns[segment]++
		return turns[segment] - 1
	}
	for i, s := range slices.Backward(b.segments) {
		for from := int(s.Len-1) / tokens * tokens; from >= 0; from -= tokens {
			run := queryRun{queryBlock: queryBlock{i, from, min(tokens, int(s.Len)-from)}, turn: take(i)}
			if b.prefixes[i] >= 0 {
				run.prefixTurn = take(b.prefixes[i])
			}
			runs = append(runs, run)
		}
	}
	return runs
}

// queries are a task's, by token and then head, with zeros up to a whole panel.
type queries struct {
	head          int
	q, dOut       panels    // [queries, dim]
	qT, dOutT     panels    // [dim, queries]
	shifts, means []float32 // minus the log-sum, and the mean of dP under P
	dQ            matrix
}

func (g *attendBackward) run(w *worker, r queryRun, head int) {
	group, start := g.Query/g.KV, int(g.segments[r.segment].Start)+r.from
	own := func(m matrix) matrix { return m.columns(head*group*g.Dim, group*g.Dim).slice(start, r.n) }
	count, dOut, out := r.n*group, own(g.dOut), own(g.out)
	wide := kernels.RoundUp(count, max(w.width, widestVector))
	q := &queries{head: head, shifts: w.rows[2].floats(wide), means: w.rows[3].floats(wide), dQ: w.block[0].dense(kernels.F32, count, g.Dim)}
	q.q, q.qT = w.packQueries(&w.block[1], &w.block[2], own(g.qkv), g.Dim, wide)
	q.dOut, q.dOutT = w.packQueries(&w.block[3], &w.block[4], dOut, g.Dim, wide)
	clear(q.shifts[count:])
	clear(q.means[count:])
	clear(q.dQ.data)
	for i := range r.n {
		d, y := w.read(0, dOut, i), w.read(1, out, i)
		for h, logSum := range g.logSums.floats(start + i)[head*group:][:group] {
			q.shifts[i*group+h], q.means[i*group+h] = -logSum, w.dot(d[h*g.Dim:][:g.Dim], y[h*g.Dim:])
		}
	}
	if prefix := g.prefixes[r.segment]; prefix >= 0 {
		length := int(g.segments[prefix].Len)
		g.meet(w, q, prefix, length, length, r.prefixTurn)
	}
	g.meet(w, q, r.segment, r.from+r.n, r.from, r.turn)

	// Later turns are those of earlier tokens, so these tokens' keys and values are done too.
	dQKV, dKV := g.dQKV.slice(start, r.n), g.dKV.slice(head*g.qkv.rows+start, r.n)
	w.writeRows(own(g.dQKV), w.block[0].dense(kernels.F32, r.n, group*g.Dim))
	w.writeRows(g.head(dQKV, g.Query+head), g.head(dKV, 0))
	w.writeRows(g.head(dQKV, g.Query+g.KV+head), g.head(dKV, 1))
}

// packQueries cuts src's rows into heads, and packs those both ways.
func (w *worker) packQueries(one, other *scratch, src matrix, dim, wide int) (plain, transposed panels) {
	heads := w.edge.dense(src.dtype, wide, dim)
	used := 0
	for i := range src.rows {
		used += copy(heads.data[used:], src.bytes(i))
	}
	clear(heads.data[used:])
	heads.rows = used / heads.stride
	plain, transposed = w.layout(src.dtype, heads.rows, dim).in(one), w.layout(src.dtype, dim, wide).in(other)
	w.pack(plain, heads)
	w.packTransposed(transposed, heads.slice(0, wide))
	return plain, transposed
}

// meet adds the gradients between q and the first length keys of a segment,
// in which q's first token is at the given place.
func (g *attendBackward) meet(w *worker, q *queries, segment, length, place int, turn int32) {
	dtype, wide, group, scale := g.qkv.dtype, len(q.means), g.Query/g.KV, softmaxScale(g.Dim)
	for from := 0; from < length; from += backwardKeys {
		n, start := min(backwardKeys, length-from), int(g.segments[segment].Start)+from
		// Each has a row for each key.
		scores, dP := w.block[5].dense(kernels.F32, n, wide), w.block[6].dense(kernels.F32, n, wide)
		p, dS := scores, dP
		if dtype == kernels.BF16 {
			p, dS = w.block[7].dense(dtype, n, wide), w.rows[4].dense(dtype, n, wide)
		}
		w.multiply(scores, g.head(g.qkv, g.Query+q.head).slice(start, n).left(), q.qT, false)
		w.multiply(dP, g.head(g.qkv, g.Query+g.KV+q.head).slice(start, n).left(), q.dOutT, false)
		for i := range n {
			row := scores.floats(i)
			for hidden := row[:max(from+i-place, 0)*group]; len(hidden) > 0; {
				hidden = hidden[copy(hidden, banned):]
			}
			if dtype == kernels.BF16 {
				w.softmaxBackwardBF16(p.halves(i), dS.halves(i), row, dP.floats(i), q.shifts, q.means, scale)
			} else {
				w.softmaxBackward(p.floats(i), dS.floats(i), row, dP.floats(i), q.shifts, q.means, scale)
			}
		}
		flipped := w.layout(dtype, n, wide).in(&w.rows[0])
		w.pack(flipped, dS)
		w.multiply(q.dQ, flipped.transposed(), g.keys[segment*g.KV+q.head].slice(from, n), true)

		at := q.head*g.qkv.rows + start
		for g.turns[at].Load() != turn {
			if g.broken.Load() {
				return
			}
			runtime.Gosched()
		}
		w.multiply(g.head(g.dKV, 0).slice(at, n), dS.left(), q.q, turn > 0)
		w.multiply(g.head(g.dKV, 1).slice(at, n), p.left(), q.dOut, turn > 0)
		g.turns[at].Add(1)
	}
}
