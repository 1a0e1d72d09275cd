// A warp's product of 16 x 16 bits and 16 x 16 floats, on tensor cores where available.
//
// Lane 4 g + t supplies the bits of rows g and g + 8 at depths 4t to 4t + 3, and the floats of
// columns 2g and 2g + 1 at those depths. It receives columns 4t to 4t + 3 of rows g and g + 8.
#pragma once

#include "backend/cuda/kernels/block.cuh"

namespace fabia::cuda {

#ifdef __CUDACC__
FABIA_DEVICE constexpr bool has_tf32() {
#if __CUDA_ARCH__ >= 800
  return true;
#else
  return false;
#endif
}

FABIA_DEVICE void mma_m16n8k8(float (&c)[4], const unsigned (&a)[4], const unsigned (&b)[2]) {
#if __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));
#endif
}
#endif

/// Bit i is depth 4t + i.
struct Nibbles {
  unsigned upper;  // row g
  unsigned lower;  // row g + 8
};

using FloatFragment = float[4][2];  // [depth][column]
using SumFragment = float[2][4];    // [row][column]

/// Rounds to the 11 significant bits that a tensor core reads.
FABIA_DEVICE unsigned to_tf32(float x) { return (__float_as_uint(x) + 0x1000) & 0xffffe000; }

/// Bits are exact in TF32, and a float is the sum of two TF32 numbers to 22 bits. The instruction
/// assigns depths and columns to other lanes, which only permutes the terms of each sum.
FABIA_DEVICE void add_by_tensor_cores(SumFragment& sums, Nibbles bits,
                                      const FloatFragment& floats) {
  const auto get_tf32_bit = [](unsigned nibble, int depth) {
    return nibble >> depth & 1 ? 0x3f800000u : 0u;
  };
  FABIA_UNROLL
  for (int column = 0; column < 2; ++column) {
    // Tensor cores round towards zero as they add, so the long sum is accumulated outside them.
    float c[4] = {};
    FABIA_UNROLL
    for (int depth = 0; depth < 4; depth += 2) {
      const unsigned a[4] = {get_tf32_bit(bits.upper, depth), get_tf32_bit(bits.lower, depth),
                             get_tf32_bit(bits.upper, depth + 1),
                             get_tf32_bit(bits.lower, depth + 1)};
      const float x = floats[depth][column], y = floats[depth + 1][column];
      const unsigned high[2] = {to_tf32(x), to_tf32(y)};
      const unsigned low[2] = {to_tf32(x - __uint_as_float(high[0])),
                               to_tf32(y - __uint_as_float(high[1]))};
      mma_m16n8k8(c, a, low);
      mma_m16n8k8(c, a, high);
    }
    FABIA_UNROLL
    for (int i = 0; i < 4; ++i) sums[i / 2][i % 2 * 2 + column] += c[i];
  }
}

/// For compute capability 7.5, whose tensor cores lack the range of a float.
FABIA_DEVICE void add_by_shuffles(SumFragment& sums, Nibbles bits, const FloatFragment& floats) {
  const int lane = threadIdx.x % kWarpSize;
  const int t = lane % 4;
  for (int source_lane = 0; source_lane < 4; ++source_lane) {
    const unsigned nibble_pair =
        __shfl_sync(kFullWarpMask, bits.upper | bits.lower << 4, lane - t + source_lane);
    FABIA_UNROLL
    for (int depth = 0; depth < 4; ++depth) {
      FABIA_UNROLL
      for (int column = 0; column < 4; ++column) {
        const int g = 2 * t + column / 2;
        const float x = __shfl_sync(kFullWarpMask, floats[depth][column % 2], 4 * g + source_lane);
        if (nibble_pair >> depth & 1) sums[0][column] += x;
        if (nibble_pair >> (4 + depth) & 1) sums[1][column] += x;
      }
    }
  }
}

/// The whole warp must call it.
FABIA_DEVICE void add_product(SumFragment& sums, Nibbles bits, const FloatFragment& floats) {
  if (has_tf32()) {
    add_by_tensor_cores(sums, bits, floats);
  } else {
    add_by_shuffles(sums, bits, floats);
  }
}

}  // namespace fabia::cuda
