// Flash attention over a packed batch.
#include "packed.cuh"

// out [rows, heads, D]; log_sums [rows, heads], only if Causal. The grid is [heads, spans],
// so that the heads of a group run together and find their keys in L2.
template <int D, bool Causal>
DEVICE void attend(bf16* out, float* log_sums, const bf16* qkv, const Segment* segments, int count, int kv_heads) {
  const int head = blockIdx.x, heads = gridDim.x;
  // Later spans see more keys, so they start first.
  const Span span = find_span(segments, count, gridDim.y - 1 - blockIdx.y);
  if (span.count() <= 0) return;
  const Columns at = columns_of<D>(head, heads, kv_heads);
  const i64 row = span.warp_first(), own = row * heads + head;

  RunningAttention<D> attention = {load_operand<D>(qkv + row * at.stride + at.query, at.stride, span.warp_count())};
  stream_keys<D, Causal>(qkv, at, span,
                         [&](const KeyStage<D>& stage, int keys, int lead) { attention.absorb(stage, keys, lead); });
  attention.finish(out + own * D, heads * D, Causal ? log_sums + own : nullptr, heads, span.warp_count());
}

#define ATTEND(D)                                                                                             \
  KERNEL(SPAN_THREADS, 3)                                                                                     \
  attend_##D(bf16* out, float* log_sums, const bf16* qkv, const Segment* segments, int count, int kv_heads) { \
    attend<D, true>(out, log_sums, qkv, segments, count, kv_heads);                                           \
  }
FOR_EACH_HEAD_DIM(ATTEND)

#define ATTEND_WHOLE(D)                                                                            \
  KERNEL(SPAN_THREADS, 3)                                                                          \
  attend_whole_##D(bf16* out, const bf16* qkv, const Segment* segments, int count, int kv_heads) { \
    attend<D, false>(out, nullptr, qkv, segments, count, kv_heads);                                \
  }
FOR_EACH_HEAD_DIM(ATTEND_WHOLE)
ATTEND_WHOLE(80)
