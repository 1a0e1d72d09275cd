// Reductions within a warp.
#pragma once

#include <cuda_runtime.h>

#include "core/math.hpp"

#define FABIA_DEVICE static __device__ __forceinline__

namespace fabia::cuda {

inline constexpr int kWarpSize = 32;  // threads
inline constexpr unsigned kFullWarpMask = 0xffffffff;

/// The sum over each group of `kLanes` adjacent threads. The whole warp must call it.
template <int kLanes, class T>
FABIA_DEVICE T sum_lanes(T value) {
  FABIA_UNROLL
  for (int distance = kLanes / 2; distance > 0; distance /= 2)
    value += __shfl_xor_sync(kFullWarpMask, value, distance);
  return value;
}

/// The maximum over each group of `kLanes` adjacent threads. The whole warp must call it.
template <int kLanes>
FABIA_DEVICE float max_lanes(float value) {
  FABIA_UNROLL
  for (int distance = kLanes / 2; distance > 0; distance /= 2)
    value = math::max(value, __shfl_xor_sync(kFullWarpMask, value, distance));
  return value;
}

}  // namespace fabia::cuda
