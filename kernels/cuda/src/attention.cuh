// What the attention kernels share. In each of them a warp keeps 16 rows in its
// registers, and the rows that they meet stream past through shared memory.
#pragma once

#include "tiles.cuh"

#define FOR_EACH_HEAD_DIM(define) define(16) define(32) define(64) define(128)

// The rows in a step. Two steps fit in the 48 KB that needs no opt-in, and leave
// room for a second block on every card.
template <int D>
constexpr int STEP_ROWS = D > 80 ? 32 : 64;

template <int D>
DEVICE float score_scale() {
  return 1 / sqrtf(D);
}

struct Segment {  // kernels.Segment
  int start, len, prefix_start, prefix_len;
};

// The rows [first, first+count) of a stream, which has ended when count is 0. Among the
// step's rows and the block's, query q sees key k if k <= q + lead.
struct Step {
  int first, count, lead;
};

constexpr int SEES_ALL = 1 << 30;  // as a lead

// Calls use(stage, step) for each of walk.next(), while fetch(stage, step) brings the next.
template <class Stage, class Walk, class Fetch, class Use>
DEVICE void stream(Walk walk, Fetch fetch, Use use) {
  Stage(&stages)[2] = shared<Stage[2]>();
  Step step = walk.next();
  if (step.count > 0) fetch(stages[0], step);
  for (int turn = 0; step.count > 0; turn ^= 1) {
    const Step ahead = walk.next();
    finish_copies();
    __syncthreads();  // this stage is full, and every warp has left the other
    if (ahead.count > 0) fetch(stages[turn ^ 1], ahead);
    use(stages[turn], step);
    step = ahead;
  }
}

// Walks a segment's prefix, and then its own rows.
template <int D>
struct KeyWalk {
  Segment segment;
  int query_offset;  // of the block's first query, in the segment
  int at = 0, end = prefix_steps() + ceil_div(segment.len, STEP_ROWS<D>);

  DEVICE int prefix_steps() const { return ceil_div(segment.prefix_len, STEP_ROWS<D>); }

  DEVICE Step next() {
    if (at >= end) return {};
    const bool in_prefix = at < prefix_steps();
    const int offset = (at++ - (in_prefix ? 0 : prefix_steps())) * STEP_ROWS<D>;
    if (in_prefix) return {segment.prefix_start + offset, min(segment.prefix_len - offset, STEP_ROWS<D>), SEES_ALL};
    return {segment.start + offset, min(segment.len - offset, STEP_ROWS<D>), query_offset - offset};
  }
};

template <int D>
struct KeyStage {
  Tile<STEP_ROWS<D>, D> keys, values;
};

// Unscaled scores [16, STEP_ROWS], with -∞ for hidden keys. lead is the warp's own.
template <int D>
DEVICE Sums<STEP_ROWS<D>> masked_scores(const Operand<D>& queries, const KeyStage<D>& stage, int count, int lead) {
  auto scores = product_with_transpose(queries, stage.keys);
  if (count < STEP_ROWS<D> || lead < STEP_ROWS<D>) {
    scores.each([&](float& score, int half, int key) {
      if (key >= count || key > own_row(half) + lead) score = -INFINITY;
    });
  }
  return scores;
}

// Attention from 16 queries, with a softmax that is corrected as the keys arrive.
template <int D>
struct RunningAttention {
  Operand<D> queries;
  Sums<D> out = {};
  float top[2] = {-INFINITY, -INFINITY};  // of the scaled scores, in base 2
  float mass[2] = {};                     // the lane's part of Σ 2^(score - top)

  // Every query must see a key of the first step.
  DEVICE void absorb(const KeyStage<D>& stage, int count, int lead) {
    const float scale = score_scale<D>() * LOG2_E;
    auto scores = masked_scores(queries, stage, count, lead);
    float best[2] = {-INFINITY, -INFINITY}, shrink[2];
    scores.each([&](float score, int half, int) { best[half] = fmaxf(best[half], score); });
    UNROLLED for (int half = 0; half < 2; half++) {
      const float raised = fmaxf(top[half], scale * across_row<Max>(best[half]));
      shrink[half] = fast_exp2(top[half] - raised);
      mass[half] *= shrink[half];
      top[half] = raised;
    }
    scores.each([&](float& score, int half, int) {
      score = fast_exp2(score * scale - top[half]);
      mass[half] += score;
    });
    out.each([&](float& x, int half, int) { x *= shrink[half]; });
    add_product(out, scores.rounded(), stage.values);
  }

  // Writes the first count rows of the output, and their log-sum-exps unless log_sums is
  // null: 0 and -∞ if no keys came.
  template <class T>
  DEVICE void finish(T* first, int stride, float* log_sums, int log_sum_stride, int count) {
    float share[2];
    UNROLLED for (int half = 0; half < 2; half++) {
      const float total = across_row<Sum>(mass[half]);
      share[half] = total == 0 ? 0 : 1 / total;
      if (log_sums && own_row(half) < count && own_col() == 0) {
        log_sums[own_row(half) * log_sum_stride] = top[half] * LN_2 + logf(total);
      }
    }
    out.each([&](float& x, int half, int) { x *= share[half]; });
    out.write(first, stride, count);
  }
};
