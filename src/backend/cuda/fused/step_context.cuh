// What the tasks of a fused training step share: the grid barrier and deterministic sums.
#pragma once

#include "backend/cuda/fused/jobs.hpp"
#include "backend/cuda/fused/warp_product.cuh"

namespace fabia::cuda::fused {

/// A barrier over all blocks of a cooperative launch. Arrival and wait are separate, so that a task
/// computes its addresses while other blocks arrive. The whole block must call each method.
class GridBarrier {
 public:
  __device__ explicit GridBarrier(unsigned* arrival_count) : arrival_count_(arrival_count) {}

  __device__ __forceinline__ void arrive() {
    wait();
    __syncthreads();
    if (threadIdx.x == 0) increment_release(arrival_count_);
    expected_count_ += gridDim.x;
    is_pending_ = true;
  }

  /// Returns at once if this block has already waited since it last arrived.
  __device__ __forceinline__ void wait() {
    if (!is_pending_) return;
    is_pending_ = false;
    if (get_warp() == 0) {
      while (load_acquire(arrival_count_) < expected_count_) {
      }
    }
    __syncthreads();
  }

 private:
  unsigned* arrival_count_;
  unsigned expected_count_ = 0;
  bool is_pending_ = false;
};

/// Rounds to a multiple of 2^-kFractionBits. Such doubles add exactly while their sum is below
/// 2^(53 - kFractionBits), so atomic additions give the same bits in any order.
template <int kFractionBits>
FABIA_DEVICE double quantize(float value) {
  constexpr float kScale = std::uint64_t{1} << kFractionBits;
  return rintf(value * kScale) * (1 / kScale);
}

FABIA_DEVICE double quantize_log_probability(float value) { return quantize<16>(value); }
/// Exact for the largest batch that the fused executor accepts, 2^15 rows.
FABIA_DEVICE double quantize_probability_sum(float value) { return quantize<38>(value); }

template <int kTileWidth>
struct StepContext {
  /// The gFIC gradient of a unit's probability in one row, once the level has been sampled.
  __device__ __forceinline__ float compute_penalty_gradient(const LevelGradient& level,
                                                            float strength, int unit) const {
    const float scale = launch.inverse_batch_size;
    return compute_shrinkage_gradient(
        static_cast<float>(level.activation_sums[2 * unit]) * scale,
        static_cast<float>(level.activation_sums[2 * unit + 1]) * scale, strength);
  }
  __device__ __forceinline__ float compute_strength(const LevelGradient& level) const {
    return compute_shrinkage_strength(level.weights_per_unit, 1, scratch.first_step + step_index,
                                      launch.batch_size, launch.data_row_count);
  }

  const TrainingLaunch& launch;
  SharedScratch<kTileWidth>& scratch;
  GridBarrier barrier;
  int step_index = 0;
};

}  // namespace fabia::cuda::fused
