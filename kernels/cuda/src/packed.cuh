// How blocks share out a packed batch: one to each query head and span of a segment.
#pragma once

#include "attention.cuh"

constexpr int SPAN_ROWS = 64, SPAN_THREADS = SPAN_ROWS / WARP_ROWS * WARP;

// Where a head's parts lie in a row of qkv [rows, heads + 2*kv_heads, D].
struct Columns {
  int stride, query, key, value;
};

template <int D>
DEVICE Columns columns_of(int head, int heads, int kv_heads) {
  const int key = (heads + head / (heads / kv_heads)) * D;
  return {(heads + 2 * kv_heads) * D, head * D, key, key + kv_heads * D};
}

// Up to SPAN_ROWS rows of one segment.
struct Span {
  Segment segment;
  int index;   // of the segment
  int offset;  // of the span in the segment

  DEVICE int count() const { return min(segment.len - offset, SPAN_ROWS); }  // not positive in a spare span
  DEVICE i64 first() const { return segment.start + offset; }

  // The same for this warp's rows.
  DEVICE int warp_count() const { return count() - warp() * WARP_ROWS; }
  DEVICE i64 warp_first() const { return first() + warp() * WARP_ROWS; }
};

// Segment s has the span numbers from start/SPAN_ROWS + s on. That leaves enough for
// each segment and at most one spare, and needs no table of its own.
DEVICE Span find_span(const Segment* segments, int count, int number) {
  const auto first_number = [&](int s) { return segments[s].start / SPAN_ROWS + s; };
  const int s = warp_find(1, count, [&](int later) { return first_number(later) > number; }) - 1;
  return {segments[s], s, (number - first_number(s)) * SPAN_ROWS};
}

// Calls use(stage, count, lead) for each step of keys that this warp's queries see.
template <int D, bool Causal = true, class Use>
DEVICE void stream_keys(const bf16* qkv, Columns at, Span span, Use use) {
  Segment seen = span.segment;
  if (Causal) seen.len = span.offset + span.count();
  const auto fetch = [&](KeyStage<D>& stage, Step step) {
    const bf16* row = qkv + i64(step.first) * at.stride;
    stage.keys.template fetch<SPAN_THREADS>(row + at.key, at.stride, step.count);
    stage.values.template fetch<SPAN_THREADS>(row + at.value, at.stride, step.count);
  };
  const KeyWalk<D> walk = {seen, Causal ? span.offset : SEES_ALL};
  stream<KeyStage<D>>(walk, fetch, [&](const KeyStage<D>& stage, Step step) {
    const int lead = step.lead + warp() * WARP_ROWS;
    if (lead > -WARP_ROWS && span.warp_count() > 0) use(stage, step.count, lead);
  });
}
