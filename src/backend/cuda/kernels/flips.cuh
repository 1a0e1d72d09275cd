// Code shared by the Bernoulli and multinomial flip scores. A thread holds 4 rows x 4 units in
// registers, and 16 threads stride over the columns, four each. The special-function units make it
// cheap to recompute exp in every thread.
#pragma once

#include "backend/cuda/kernels/block.cuh"

namespace fabia::cuda {

/// A vectorized load that, unlike float4, can be indexed.
struct alignas(16) Float4 {
  float values[4];
};

FABIA_DEVICE Float4 load_float4(const MatrixView& matrix, int row, int first_column) {
  return *reinterpret_cast<const Float4*>(&matrix(row, first_column));
}

/// exp(s W) for 4 units x 4 columns. `kClamped` limits |W| so that exp cannot overflow.
template <bool kClamped>
struct ExpTable {
  __device__ __forceinline__ explicit ExpTable(const Float4 (&weights)[4]) {
    FABIA_UNROLL
    for (int i = 0; i < 16; ++i) {
      float weight = weights[i / 4].values[i % 4];
      if (kClamped) weight = math::copy_sign(math::clamp_abs(weight, math::kMaxExponent), weight);
      exp_weights[i / 4][i % 4] = __expf(weight);
      exp_negative_weights[i / 4][i % 4] = __expf(-weight);
    }
  }
  __device__ __forceinline__ float operator()(bool is_on, int unit, int column) const {
    return is_on ? exp_negative_weights[unit][column] : exp_weights[unit][column];
  }

  float exp_weights[4][4];
  float exp_negative_weights[4][4];
};

/// A thread's rows and units.
struct FlipTile {
  __device__ __forceinline__ FlipTile(const BitsView& units, int block) {
    const Tile<> tile(block, units.row_count);
    first_row = tile.first_row + get_thread_row() / 4 * 4;
    first_unit = tile.panel * kPanelWidth + get_thread_row() % 4 * 4;
    FABIA_UNROLL
    for (int row = 0; row < 4; ++row)
      unit_bits[row] = units.get_word(tile.panel, first_row + row) >> first_unit % kPanelWidth;
  }
  __device__ __forceinline__ bool is_on(int row, int unit) const {
    return unit_bits[row] >> unit & 1;
  }

  /// Each of the 16 threads stores one result. The whole warp must call `reduce_result`.
  __device__ __forceinline__ int get_result_row() const {
    return first_row + get_thread_column() / 4;
  }
  __device__ __forceinline__ int get_result_unit() const {
    return first_unit + get_thread_column() % 4;
  }
  FABIA_DEVICE float reduce_result(const float (&partial_sums)[4][4]) {
    float result = 0;
    FABIA_UNROLL
    for (int i = 0; i < 16; ++i) {
      const float total = sum_lanes<kPanelWidth>(partial_sums[i / 4][i % 4]);
      if (i == get_thread_column()) result = total;
    }
    return result;
  }

  int first_row;
  int first_unit;
  unsigned unit_bits[4];
};

}  // namespace fabia::cuda
