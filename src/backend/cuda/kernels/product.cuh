// A block's product of bits and one panel of floats. Operands are loaded directly into registers;
// only the result passes through shared memory.
#pragma once

#include "backend/cuda/kernels/warp_tile.cuh"

namespace fabia::cuda {

/// The depth is divided into one slice per warp. With `kSplitsDepth`, each warp sums one slice,
/// which lowers latency for few rows; otherwise each sums all slices of its own rows. The summation
/// order is the same, so a row's result does not depend on the batch size.
template <int kTilesPerWarp, bool kSplitsDepth>
struct Product {
  static constexpr int kRowsPerWarp = kTilesPerWarp * kPanelWidth;
  static constexpr int kRowCount = kSplitsDepth ? kRowsPerWarp : kWarpsPerBlock * kRowsPerWarp;
  static constexpr int kPartCount = kSplitsDepth ? kWarpsPerBlock : 1;

  /// Computes bits @ matrix and factors @ matrix. `get_nibble(row, chunk, t)` returns a row's
  /// nibble at depth 16 chunk + 4 t. The whole block must call it, once.
  template <class GetNibble, class GetFactor>
  __device__ __forceinline__ void compute(GetNibble get_nibble, GetFactor get_factor,
                                          const MatrixView& matrix, int panel) {
    const int warp = threadIdx.x / kWarpSize, g = threadIdx.x % kWarpSize / 4, t = threadIdx.x % 4;
    const int first_row = kSplitsDepth ? 0 : warp * kRowsPerWarp;
    const int chunk_count = ceil_div(matrix.row_count, kPanelWidth);
    SumFragment totals[kTilesPerWarp] = {};
    float weighted[2] = {};
    for (int slice = kSplitsDepth ? warp : 0; slice < kWarpsPerBlock; slice += kPartCount) {
      SumFragment sums[kTilesPerWarp] = {};
      for (int chunk = slice; chunk < chunk_count; chunk += kWarpsPerBlock) {
        FloatFragment floats;
        FABIA_UNROLL
        for (int i = 0; i < 4; ++i) {
          const int depth = chunk * kPanelWidth + 4 * t + i;
          const float2 pair =
              reinterpret_cast<const float2*>(matrix.get_panel_row(panel, depth))[g];
          const float factor = get_factor(depth);
          weighted[0] += factor * (floats[i][0] = pair.x);
          weighted[1] += factor * (floats[i][1] = pair.y);
        }
        FABIA_UNROLL
        for (int tile = 0; tile < kTilesPerWarp; ++tile) {
          const int row = first_row + tile * kPanelWidth + g;
          add_product(sums[tile], {get_nibble(row, chunk, t), get_nibble(row + 8, chunk, t)},
                      floats);
        }
      }
      FABIA_UNROLL
      for (int i = 0; i < kTilesPerWarp * 8; ++i) {
        totals[i / 8][i / 4 % 2][i % 4] += sums[i / 8][i / 4 % 2][i % 4];
      }
    }

    FABIA_UNROLL
    for (int i = 0; i < kTilesPerWarp * 2; ++i) {
      const float* const values = totals[i / 2][i % 2];
      reinterpret_cast<float4*>(shared_sums[warp * kRowsPerWarp + 8 * i + g])[t] = {
          values[0], values[1], values[2], values[3]};
    }
    FABIA_UNROLL
    for (int column = 0; column < 2; ++column) {
      const float sum = sum_lanes<4>(weighted[column]);
      if (t == 0) shared_weighted_sums[warp][2 * g + column] = sum;
    }
    __syncthreads();
  }

  /// Elements of the two products, in this thread's column.
  __device__ __forceinline__ float get_sum(int row) const {
    return sum_parts(shared_sums + row, kRowsPerWarp);
  }
  __device__ __forceinline__ float get_weighted_sum() const {
    return sum_parts(shared_weighted_sums, 1);
  }

  FABIA_DEVICE float sum_parts(const float (*parts)[kPanelWidth], int stride) {
    float sum = 0;
    FABIA_UNROLL
    for (int part = 0; part < kPartCount; ++part) sum += parts[part * stride][get_thread_column()];
    return sum;
  }

  alignas(16) float shared_sums[kWarpsPerBlock * kRowsPerWarp][kPanelWidth];
  float shared_weighted_sums[kWarpsPerBlock][kPanelWidth];
};

}  // namespace fabia::cuda
