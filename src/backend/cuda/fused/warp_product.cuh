// One warp's tile of a `Product`: all the fused code that depends on the tensor cores' layout.
#pragma once

#include "backend/cuda/fused/intrinsics.cuh"
#include "backend/cuda/fused/operands.hpp"

namespace fabia::cuda::fused {

FABIA_DEVICE int get_lane() { return threadIdx.x % kWarpSize; }
FABIA_DEVICE int get_warp() { return threadIdx.x / kWarpSize; }

/// Four consecutive values that move in one 16-byte access.
template <class T>
struct alignas(16) Vector4 {
  __device__ __forceinline__ T& operator[](int index) { return values[index]; }
  __device__ __forceinline__ T operator[](int index) const { return values[index]; }

  T values[4];
};

template <class T>
FABIA_DEVICE Vector4<T>& as_vector(void* address) {
  return *static_cast<Vector4<T>*>(address);
}

/// Clamps to the finite halves, but keeps a NaN.
FABIA_DEVICE std::uint16_t to_finite_half(float value) {
  constexpr float kMaxHalf = 65504;
  return to_half(fabsf(value) > kMaxHalf ? copysignf(kMaxHalf, value) : value);
}

/// Calls `load_next(buffer)` and then `consume(buffer)` for each index from `index` up to `end`,
/// `step` apart, with one buffer's loads in flight while the other is consumed. Needs `index <
/// end`.
template <class Buffer, class Load, class Consume>
FABIA_DEVICE void run_double_buffered(int index, int end, int step, Load load_next,
                                      Consume consume) {
  Buffer even, odd{};
  load_next(even);
  FABIA_NO_UNROLL
  for (;;) {
    if ((index += step) < end) load_next(odd);
    consume(even);
    if (index >= end) return;
    if ((index += step) < end) load_next(even);
    consume(odd);
    if (index >= end) return;
  }
}

/// The dimension of the bits that indexes input units, and so their offsets.
enum class UnitAxis { kDepth, kRow };

/// 32 rows x `kColumnCount` columns of sums. Lane 4g + t holds rows 4g to 4g + 3, and in each group
/// of eight columns, columns 2t and 2t + 1.
template <int kColumnCount>
class WarpProduct {
 public:
  static constexpr int kLaneRowCount = 4;
  static constexpr int kLaneColumnCount = kColumnCount / 4;

  FABIA_DEVICE int get_row(int lane_row) { return get_lane() / 4 * 4 + lane_row; }
  FABIA_DEVICE int get_column(int lane_column) {
    return get_lane() % 4 * 2 + get_column_offset(lane_column);
  }
  /// From the lane's first column.
  FABIA_DEVICE int get_column_offset(int lane_column) {
    return lane_column / 2 * 8 + lane_column % 2;
  }
  __device__ __forceinline__ float& operator()(int lane_row, int lane_column) {
    return sums_[lane_column / 2][lane_row / 2][lane_row % 2 * 2 + lane_column % 2];
  }

  /// Adds the chunks from `chunk` on, `chunk_step` apart, of which there is at least one. The whole
  /// warp must call it.
  template <UnitAxis kAxis>
  __device__ __forceinline__ void accumulate(const Product& product, int first_row,
                                             int first_column, int chunk, int chunk_step) {
    Vector4<std::uint32_t> row_offsets{};
    if constexpr (kAxis == UnitAxis::kRow) {
      FABIA_UNROLL
      for (int i = 0; i < 4; ++i) {
        row_offsets[i] = product.offsets(first_row + get_row(i), 0) * 0x10001u;
      }
    }
    const int lane = get_lane();
    std::uint32_t* bits = &product.bits.get_word(chunk, first_row + get_row(0));
    std::uint16_t* offsets = product.offsets.get_chunk(chunk, 0) + lane % 4 * 8;
    std::uint16_t* halves = product.matrix.get_chunk(chunk, first_column) + lane * 8;
    const int bits_step = chunk_step * product.bits.stride;
    const int halves_step = chunk_step * product.matrix.stride * kChunkSize;
    const auto load_next = [&](Fragments& fragments) FABIA_LAMBDA {
      fragments.bits = as_vector<std::uint32_t>(bits);
      fragments.offsets = kAxis == UnitAxis::kRow ? row_offsets : as_vector<std::uint32_t>(offsets);
      FABIA_UNROLL
      for (int group = 0; group < kGroupCount; ++group) {
        fragments.halves[group] = as_vector<std::uint32_t>(halves + group * 8 * kChunkSize);
      }
      bits += bits_step, offsets += chunk_step * kChunkSize, halves += halves_step;
    };
    // A wider tile has registers for only one buffer.
    if constexpr (kColumnCount <= kChunkSize) {
      run_double_buffered<Fragments>(chunk, product.chunk_count, chunk_step, load_next,
                                     [&](const Fragments& fragments)
                                         FABIA_LAMBDA { multiply<kAxis>(fragments); });
    } else {
      FABIA_NO_UNROLL
      for (; chunk < product.chunk_count; chunk += chunk_step) {
        Fragments fragments;
        load_next(fragments);
        multiply<kAxis>(fragments);
      }
    }
  }

 private:
  static constexpr int kGroupCount = kColumnCount / 8;

  /// One chunk. Word i of a vector of halves holds depths 4t + i and 4t + i + 16. The instruction
  /// numbers its depths differently, which only reorders the terms of a sum.
  struct Fragments {
    Vector4<std::uint32_t> bits;  // one word for each of the lane's rows
    Vector4<std::uint32_t> offsets;
    Vector4<std::uint32_t> halves[kGroupCount];
  };

  template <UnitAxis kAxis>
  __device__ __forceinline__ void multiply(const Fragments& fragments) {
    // The rotation moves the lane's bits into the exponent fields of both halves of a word. A half
    // with only exponent bit i set is 2^(2^i - 15), so one multiply-add gives bit + offset.
    const int rotation = 10 - get_lane() % 4 * 4;
    FABIA_UNROLL
    for (int row_pair = 0; row_pair < 2; ++row_pair) {
      FABIA_UNROLL
      for (int depth_pair = 0; depth_pair < 2; ++depth_pair) {
        std::uint32_t inputs[4];
        FABIA_UNROLL
        for (int index = 0; index < 4; ++index) {
          const int row = 2 * row_pair + index % 2, i = 2 * depth_pair + index / 2;
          const std::uint32_t word = fragments.bits[row];
          inputs[index] = fma_half2(__funnelshift_l(word, word, rotation) & 0x04000400u << i,
                                    (30 - (1 << i)) * 0x04000400u,
                                    fragments.offsets[kAxis == UnitAxis::kRow ? row : i]);
        }
        FABIA_UNROLL
        for (int group = 0; group < kGroupCount; ++group) {
          mma_m16n8k16(sums_[group][row_pair], inputs, fragments.halves[group][2 * depth_pair],
                       fragments.halves[group][2 * depth_pair + 1]);
        }
      }
    }
  }

  float sums_[kGroupCount][2][4] = {};
};

}  // namespace fabia::cuda::fused
