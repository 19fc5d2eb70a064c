// RMSNorm, of whole rows and of attention heads, and LayerNorm.
#include "pack.cuh"

// A team of threads normalises one vector. Each thread meets the same packs in
// both of its passes, so it may read back what it wrote, and the cache has them.
struct WholeBlock {
  static DEVICE int rank() { return threadIdx.x; }
  static DEVICE int size() { return blockDim.x; }
  static DEVICE float sum(float value) { return across_block<Sum>(value); }
};

struct HalfWarp {
  static DEVICE int rank() { return threadIdx.x % size(); }
  static DEVICE int size() { return WARP / 2; }
  static DEVICE float sum(float value) { return across_lanes<Sum, WARP / 2>(value); }
  static DEVICE int index() { return thread_in_grid() / size(); }
};

template <class Team, int N, class Body>
DEVICE void for_team_packs(Width<N>, int dim, Body body) {
  for (int col = Team::rank() * N; col < dim; col += Team::size() * N) body(col);
}

// Sets saved [dim] to the packs that input(col) gives, and out to their norm. A team
// with nothing to do passes a dim of 0, since the rest of its warp needs it for the sum.
template <class Team, int N, class Saved, class Input>
DEVICE void normalize(Width<N> n, int dim, bf16* out, Saved* saved, const bf16* gain, float eps, Input input) {
  float squares = 0;
  for_team_packs<Team>(n, dim, [&](int col) {
    const auto x = input(col);
    store(saved + col, x);
    squares += across_pack<Sum>(x * x);
  });
  const float scale = rsqrtf(Team::sum(squares) / dim + eps);
  for_team_packs<Team>(n, dim, [&](int col) { store(out + col, scale * load(n, saved + col) * load(n, gain + col)); });
}

// Hands the gradient of x [dim] to emit(col, pack), and adds that of gain to the
// team's own d_gain, if there is one.
template <class Team, int N, class Saved, class Emit>
DEVICE void normalize_backward(Width<N> n, int dim, float* d_gain, const bf16* d_out, const Saved* x, const bf16* gain,
                               float eps, Emit emit) {
  float squares = 0, along = 0;
  for_team_packs<Team>(n, dim, [&](int col) {
    const auto value = load(n, x + col);
    squares += across_pack<Sum>(value * value);
    along += across_pack<Sum>(load(n, d_out + col) * load(n, gain + col) * value);
  });
  const float scale = rsqrtf(Team::sum(squares) / dim + eps);
  along = Team::sum(along) * scale / dim;
  for_team_packs<Team>(n, dim, [&](int col) {
    const auto unit = scale * load(n, x + col), d = load(n, d_out + col);
    emit(col, scale * (d * load(n, gain + col) - along * unit));
    if (d_gain) add_to(d_gain + col, d * unit);
  });
}

// normalize for LayerNorm, whose variance takes a pass of its own so that no large mean can drown it.
template <int N, class Input>
DEVICE void standardize(Width<N> n, int dim, bf16* out, float* saved, const bf16* gain, const bf16* bias, bool carry,
                        float eps, Input input) {
  float total = 0, squares = 0;
  for_team_packs<WholeBlock>(n, dim, [&](int col) {
    const auto x = input(col);
    store(saved + col, x);
    total += across_pack<Sum>(x);
  });
  const float shift = -WholeBlock::sum(total) / dim;
  for_team_packs<WholeBlock>(n, dim, [&](int col) {
    const auto x = shift + load(n, saved + col);
    squares += across_pack<Sum>(x * x);
  });
  const float scale = rsqrtf(WholeBlock::sum(squares) / dim + eps);
  for_team_packs<WholeBlock>(n, dim, [&](int col) {
    const auto y = scale * (shift + load(n, saved + col)) * load(n, gain + col) + load(n, bias + col);
    store(out + col, y);
    if (carry) store(saved + col, y);
  });
}

// A block to a row. residual, delta, offset and bias may be null.
KERNEL(512)
add_norm(bf16* out, float* sum, const float* residual, const bf16* delta, const bf16* gain, const bf16* offset,
         const bf16* bias, int carry, float eps, int dim, int width) {
  with_width(width, [&](auto n) {
    const i64 at = i64(blockIdx.x) * dim;
    const auto term = [&](auto* p, i64 i) { return p ? load(n, p + i) : zeros(n); };
    const auto input = [&](int col) { return term(residual, at + col) + term(delta, at + col) + term(offset, col); };
    if (bias) {
      standardize(n, dim, out + at, sum + at, gain, bias, carry, eps, input);
    } else {
      normalize<WholeBlock>(n, dim, out + at, sum + at, gain, eps, input);
    }
  });
}

// The blocks take turns at the rows. d_gains, [gridDim.x, dim] or null, is added to.
KERNEL(512, 2) add_norm_backward(float* d_gains, float* d_sum, bf16* d_delta, const bf16* d_out, const float* sum,
                       const bf16* gain, float eps, int rows, int dim, int width) {
  float* d_gain = d_gains ? d_gains + i64(blockIdx.x) * dim : nullptr;
  with_width(width, [&](auto n) {
    for (i64 row = blockIdx.x; row < rows; row += gridDim.x) {
      const i64 at = row * dim;
      normalize_backward<WholeBlock>(n, dim, d_gain, d_out + at, sum + at, gain, eps, [&](int col, auto d) {
        d = d + load(n, d_sum + at + col);
        store(d_sum + at + col, d);
        store(d_delta + at + col, d);
      });
    }
  });
}

// Head number index of a view [rows, heads, dim].
template <class T>
DEVICE T* head_at(T* view, i64 stride, int heads, int dim, int index) {
  return view + index / heads * stride + index % heads * dim;
}

// Half a warp to a head.
KERNEL(
    256,
    4) head_norm(bf16* x, i64 x_stride, bf16* saved, i64 saved_stride, const bf16* gain, float eps, int rows, int heads,
               int dim, int width) {
  const int index = HalfWarp::index();
  bf16* head = head_at(x, x_stride, heads, dim, index);
  with_width(width, [&](auto n) {
    normalize<HalfWarp>(n, index < rows * heads ? dim : 0, head, head_at(saved, saved_stride, heads, dim, index), gain,
                        eps, [&](int col) { return load(n, head + col); });
  });
}

// The half warps take turns at the heads. d_gains, [half warps, dim] or null, is added to.
KERNEL(
    256,
    4) head_norm_backward(float* d_gains, bf16* dx, i64 dx_stride, const bf16* saved, i64 saved_stride, const bf16* gain,
                        float eps, int rows, int heads, int dim, int width) {
  float* d_gain = d_gains ? d_gains + HalfWarp::index() * dim : nullptr;
  const int count = rows * heads, teams = gridDim.x * blockDim.x / HalfWarp::size();
  with_width(width, [&](auto n) {
    for (int first = 0; first < count; first += teams) {
      const int index = first + HalfWarp::index();
      bf16* head = head_at(dx, dx_stride, heads, dim, index);
      normalize_backward<HalfWarp>(n, index < count ? dim : 0, d_gain, head,
                                   head_at(saved, saved_stride, heads, dim, index), gain, eps,
                                   [&](int col, auto d) { store(head + col, d); });
    }
  });
}
