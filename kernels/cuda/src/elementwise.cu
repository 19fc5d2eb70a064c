// Layers in which each thread has one pack to itself. Each kernel ends with the
// rows and columns that its threads cover, and their width.
#include "pack.cuh"

KERNEL(256) convert(Either dst, Either src, int rows, i64 cols, int width) {
  with_own_pack(rows, cols, width,
                [&](auto n, i64 row, i64 col) { store(dst + (row * cols + col), load(n, src + (row * cols + col))); });
}

KERNEL(256) add_bias(bf16* x, const bf16* bias, int rows, i64 cols, int width) {
  with_own_pack(rows, cols, width,
                [&](auto n, i64 row, i64 col) { add_to(x + row * cols + col, load(n, bias + col)); });
}

// x [rows, heads, 2, half]; angles [rows, 2, half]; cols is heads*half.
KERNEL(256) rope(bf16* x, i64 stride, const float* angles, int half, float direction, int rows, i64 cols, int width) {
  with_own_pack(rows, cols, width, [&](auto n, i64 row, int col) {
    const int head = col / half, channel = col % half;
    bf16* first = x + row * stride + head * 2 * half + channel;
    const float* turn = angles + row * 2 * half + channel;
    const auto a = load(n, first), b = load(n, first + half);
    const auto cosine = load(n, turn), sine = direction * load(n, turn + half);
    store(first, a * cosine - b * sine);
    store(first + half, b * cosine + a * sine);
  });
}

template <int N>
DEVICE Pack<N> sigmoid(const Pack<N>& x) {
  return pack_of(Width<N>{}, [&](int i) { return fast_reciprocal(1 + fast_exp(-x.at[i])); });
}

// gate_up [rows, 2, cols].
KERNEL(256) swiglu(bf16* dst, const bf16* gate_up, int rows, i64 cols, int width) {
  with_own_pack(rows, cols, width, [&](auto n, i64 row, i64 col) {
    const i64 at = row * 2 * cols + col;
    const auto gate = load(n, gate_up + at), up = load(n, gate_up + at + cols);
    store(dst + row * cols + col, gate * sigmoid(gate) * up);
  });
}

KERNEL(256) swiglu_backward(bf16* d_gate_up, const bf16* d_dst, const bf16* gate_up, int rows, i64 cols, int width) {
  with_own_pack(rows, cols, width, [&](auto n, i64 row, i64 col) {
    const i64 at = row * 2 * cols + col;
    const auto gate = load(n, gate_up + at), up = load(n, gate_up + at + cols);
    const auto d = load(n, d_dst + row * cols + col), s = sigmoid(gate);
    store(d_gate_up + at, d * up * s * (1 + gate * (1 - s)));
    store(d_gate_up + at + cols, d * gate * s);
  });
}

KERNEL(256) gelu(bf16* x, const bf16* bias, int approximate, int rows, i64 cols, int width) {
  with_own_pack(rows, cols, width, [&](auto n, i64 row, i64 col) {
    const auto v = load(n, x + row * cols + col) + load(n, bias + col);
    // (1 + tanh y) / 2 is sigmoid(2y).
    const auto step = approximate ? sigmoid(1.5957691216f * v * (1 + 0.044715f * v * v))
                                  : pack_of(n, [&](int i) { return 0.5f + 0.5f * erff(0.70710678119f * v.at[i]); });
    store(x + row * cols + col, v * step);
  });
}

KERNEL(256) dropout(bf16* dst, const bf16* src, const u32* keys, u32 salt, u32 threshold, float boost, int rows, i64 cols,
             int width) {
  with_own_pack(rows, cols, width, [&](auto n, i64 row, int col) {
    const auto x = load(n, src + row * cols + col);
    const u32 key = mix(keys[row] ^ salt);
    const auto kept = [&](int i) { return noise(key, col + i) >> 8 >= threshold ? x.at[i] * boost : 0; };
    store(dst + row * cols + col, pack_of(n, kept));
  });
}
