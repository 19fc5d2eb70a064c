//go:build cuda

package cuda

import (
	"fmt"
	"slices"
	"strconv"

	"pathfinder/kernels"
)

var (
	headDims      = []int{16, 32, 64, 128}
	wholeHeadDims = []int{16, 32, 64, 80, 128}
)

const (
	spanRows = 64 // SPAN_ROWS in src/packed.cuh
	warpRows = 16 // WARP_ROWS in src/tiles.cuh

	// recallWarps is how many of recall's blocks fit in the shared memory of an H100's processor.
	recallWarps = 6
	mostSplits  = 32
)

// forHeads names the kernel that is compiled for h.
func forHeads(name string, h kernels.Heads) string { return forDim(name, h.Dim, headDims) }

func forDim(name string, dim int, compiled []int) string {
	if !slices.Contains(compiled, dim) {
		panic(fmt.Sprintf("cuda: heads have %d channels, not one of %v", dim, compiled))
	}
	return name + "_" + strconv.Itoa(dim)
}

// spanGrid has a block for each query head and span number; see find_span in src/packed.cuh.
func spanGrid(a kernels.Attend) grid {
	return grid{x: a.Heads.Query, y: a.QKV.Rows/spanRows + len(a.Segments.List)}
}

func (b *backend) Attend(a kernels.Attend) {
	b.launch(forHeads("attend", a.Heads), spanGrid(a),
		bf16(a.Out), f32(a.LogSum), bf16(a.QKV), i32(a.Segments.Table), len(a.Segments.List), a.Heads.KV)
}

func (b *backend) AttendWhole(a kernels.Attend) {
	b.launch(forDim("attend_whole", a.Heads.Dim, wholeHeadDims), spanGrid(a),
		bf16(a.Out), bf16(a.QKV), i32(a.Segments.Table), len(a.Segments.List), a.Heads.KV)
}

func (b *backend) AttendBackward(dQKV, dOut kernels.Tensor, a kernels.Attend) {
	h, all, segments, count := a.Heads, spanGrid(a), i32(a.Segments.Table), len(a.Segments.List)
	scratch := b.temporaries()
	stats := f32(scratch.take(kernels.F32, a.QKV.Rows, 2*h.Query))
	b.launch(forHeads("query_gradients", h), all,
		bf16(dQKV), stats, bf16(dOut), bf16(a.Out), f32(a.LogSum), bf16(a.QKV), segments, count, h.KV)

	perSpan := h.Query * spanRows * 2 * h.Dim
	atOnce := evenShare(all.y, scratch.room(perSpan))
	partials := f32(scratch.take(kernels.F32, atOnce, perSpan))
	for first := 0; first < all.y; first += atOnce {
		spans := min(atOnce, all.y-first)
		b.launch(forHeads("key_gradients", h), grid{x: h.Query, y: spans},
			partials, stats, bf16(dOut), bf16(a.QKV), segments, count, h.KV, first)
		b.launch("merge_key_gradients", grid{x: h.KV, y: spans}, bf16(dQKV), partials, segments, count, h.Query, h.Dim, first)
	}
}

// evenShare is the size of the fewest equal runs, of at most limit, that cover n.
func evenShare(n, limit int) int { return kernels.CeilDiv(n, kernels.CeilDiv(n, limit)) }

func (b *backend) Remember(cache, qkv, rows kernels.Tensor, h kernels.Heads) {
	kv := qkv.Columns(h.Query*h.Dim, 2*h.KV*h.Dim)
	b.launchOverPacks("remember", kv.Rows, kv.Cols, bf16(cache), view(kv), kv.Stride, i32(rows), h.KV, h.Dim)
}

// Recall splits each token's keys until the device is full. The lengths are on the
// device, so the grid depends on shapes alone, as a graph needs.
func (b *backend) Recall(out, qkv, cache, segments kernels.Tensor, h kernels.Heads) {
	warps := h.KV * kernels.CeilDiv(h.Query/h.KV, warpRows) // for one token
	splits := min(max(recallWarps*b.processors/(qkv.Rows*warps), 1), mostSplits)
	perToken := h.Query * splits
	scratch := b.temporaries()
	atOnce := evenShare(qkv.Rows, scratch.room(perToken*(h.Dim+1)))
	partials := f32(scratch.take(kernels.F32, atOnce*perToken, h.Dim))
	logSums := f32(scratch.take(kernels.F32, 1, atOnce*perToken))
	for first := 0; first < qkv.Rows; first += atOnce {
		n := min(atOnce, qkv.Rows-first)
		b.launch(forHeads("recall", h), grid{x: n, y: warps, z: splits},
			partials, logSums, bf16(qkv.Slice(first, n)), bf16(cache), i32(segments.Slice(first, n)), h.Query, h.KV)
		b.launchOverPacks("merge_splits", n*h.Query, h.Dim, bf16(out.Slice(first, n)), partials, logSums, splits)
	}
}
