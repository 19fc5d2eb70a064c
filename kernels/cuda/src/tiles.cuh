// Products on the tensor cores, between 16 rows in a warp's registers and a tile in
// shared memory. hardware.cuh says which lane holds which element.
#pragma once

#include "pack.cuh"

constexpr int WARP_ROWS = 16;

// A lane has a part of two rows, its halves 0 and 1, and shares each with three others.
DEVICE int own_row(int half) { return lane() / 4 + 8 * half; }
DEVICE int own_col() { return lane() % 4 * 2; }

template <class Op>
DEVICE float across_row(float value) {
  return across_lanes<Op, 4>(value);
}

// bf16 [16, Cols], the left side of a product.
template <int Cols>
struct Operand {
  u32 at[Cols / 16][4];
};

// Rows from count on are zeros.
template <int Cols>
DEVICE Operand<Cols> load_operand(const bf16* first, int stride, int count) {
  Operand<Cols> a;
  UNROLLED for (int k = 0; k < Cols / 16; k++) {
    UNROLLED for (int i = 0; i < 4; i++) {
      const int row = own_row(i % 2), col = 16 * k + i / 2 * 8 + own_col();
      a.at[k][i] = row < count ? *reinterpret_cast<const u32*>(first + row * stride + col) : 0;
    }
  }
  return a;
}

// The dot product of one of the lane's rows of a with the same row of b.
template <int Cols>
DEVICE float row_dot(const Operand<Cols>& a, const Operand<Cols>& b, int half) {
  float sum = 0;
  UNROLLED for (int k = 0; k < Cols / 16; k++) {
    UNROLLED for (int i = half; i < 4; i += 2) {
      sum += low_half(a.at[k][i]) * low_half(b.at[k][i]) + high_half(a.at[k][i]) * high_half(b.at[k][i]);
    }
  }
  return across_row<Sum>(sum);
}

// float [16, Cols], the result of a product.
template <int Cols>
struct Sums {
  float at[Cols / 8][4] = {};

  // Calls body(element, half, col) for the lane's elements.
  template <class Body>
  DEVICE void each(Body body) {
    each_with(*this, [&](float& x, float, int half, int col) { body(x, half, col); });
  }

  // Calls body(element, other's element, half, col).
  template <class Body>
  DEVICE void each_with(const Sums& other, Body body) {
    UNROLLED for (int j = 0; j < Cols / 8; j++) {
      UNROLLED for (int i = 0; i < 4; i++) body(at[j][i], other.at[j][i], i / 2, 8 * j + own_col() + i % 2);
    }
  }

  // A result's layout is an operand's, so it feeds the next product where it lies.
  DEVICE Operand<Cols> rounded() const {
    Operand<Cols> a;
    UNROLLED for (int j = 0; j < Cols / 8; j++) {
      a.at[j / 2][j % 2 * 2] = round_pair(at[j][0], at[j][1]);
      a.at[j / 2][j % 2 * 2 + 1] = round_pair(at[j][2], at[j][3]);
    }
    return a;
  }

  // Stores the first count rows, times scale.
  template <class T>
  DEVICE void write(T* first, int stride, int count, float scale = 1) const {
    UNROLLED for (int half = 0; half < 2; half++) {
      if (own_row(half) >= count) continue;
      T* row = first + own_row(half) * stride + own_col();
      UNROLLED for (int j = 0; j < Cols / 8; j++) {
        store(row + 8 * j, scale * Pack<2>{at[j][2 * half], at[j][2 * half + 1]});
      }
    }
  }
};

// bf16 [Rows, Cols] in shared memory. The padding puts any eight rows in different banks.
template <int Rows, int Cols>
struct alignas(16) Tile {
  bf16 at[Rows][Cols + 8];

  template <int Count>
  DEVICE const Tile<Count, Cols>& part(int first_row) const {
    return *reinterpret_cast<const Tile<Count, Cols>*>(at[first_row]);
  }

  // Starts to copy count rows in, and zeros after them. The block has Threads threads.
  template <int Threads>
  DEVICE void fetch(const bf16* first, int stride, int count) {
    constexpr int PACKS = Cols / FULL_WIDTH, ROWS_AT_ONCE = Threads / PACKS;
    static_assert(Rows * PACKS % Threads == 0);
    if constexpr (Threads % PACKS == 0) {  // a thread keeps to one column, which saves registers
      const int row = threadIdx.x / PACKS, col = threadIdx.x % PACKS * FULL_WIDTH;
      const bf16* src = first + (row * stride + col);
      UNROLLED for (int below = 0; below < Rows; below += ROWS_AT_ONCE, src += ROWS_AT_ONCE * stride) {
        start_copy<16>(&at[row + below][col], src, below < count - row);
      }
    } else {
      UNROLLED for (int done = 0; done < Rows * PACKS; done += Threads) {
        const int pack = done + threadIdx.x, row = pack / PACKS, col = pack % PACKS * FULL_WIDTH;
        start_copy<16>(&at[row][col], first + (row * stride + col), row < count);
      }
    }
  }
};

// a [16, Cols] × bᵀ [Cols, Rows].
template <int Rows, int Cols>
DEVICE Sums<Rows> product_with_transpose(const Operand<Cols>& a, const Tile<Rows, Cols>& b) {
  Sums<Rows> c;
  UNROLLED for (int k = 0; k < Cols / 16; k++) {
    UNROLLED for (int j = 0; j < Rows / 16; j++) {
      u32 m[4];
      load_matrices(m, &b.at[16 * j + lane() / 16 * 8 + lane() % 8][16 * k + lane() / 8 % 2 * 8]);
      multiply_add(c.at[2 * j], a.at[k], m[0], m[1]);
      multiply_add(c.at[2 * j + 1], a.at[k], m[2], m[3]);
    }
  }
  return c;
}

// Adds a [16, Rows] × b [Rows, Cols] to c.
template <int Rows, int Cols>
DEVICE void add_product(Sums<Cols>& c, const Operand<Rows>& a, const Tile<Rows, Cols>& b) {
  UNROLLED for (int k = 0; k < Rows / 16; k++) {
    UNROLLED for (int j = 0; j < Cols / 16; j++) {
      u32 m[4];
      load_matrices_transposed(m, &b.at[16 * k + lane() % 16][16 * j + lane() / 16 * 8]);
      multiply_add(c.at[2 * j], a.at[k], m[0], m[1]);
      multiply_add(c.at[2 * j + 1], a.at[k], m[2], m[3]);
    }
  }
}
