// Bernoulli probabilities on the special-function unit.
#pragma once

#include "backend/cuda/kernels/warp.cuh"

namespace fabia::cuda::fused {

/// The odds of a logit beyond 87 in magnitude are zero.
FABIA_DEVICE math::Bernoulli<float> make_bernoulli(float logit) {
  return {logit, __expf(-fabsf(logit))};
}

/// Sums -log p over at most 32 values with one logarithm: each factor 1 + odds is at most 2.
class NegativeLogProbability {
 public:
  __device__ __forceinline__ void add(const math::Bernoulli<float>& distribution, bool value) {
    penalty_ += distribution.penalty(value);
    normalizer_ += normalizer_ * distribution.odds;
  }
  /// The same for a value in the top bit of `word`, with half as many comparisons.
  __device__ __forceinline__ void add(float logit, std::uint32_t word) {
    penalty_ += fmaxf(__uint_as_float(__float_as_uint(logit) ^ (word & 0x80000000)), 0);
    normalizer_ += normalizer_ * make_bernoulli(logit).odds;
  }
  __device__ __forceinline__ float get() const {
    return penalty_ + math::kLn2 * __log2f(normalizer_);
  }

 private:
  float penalty_ = 0;
  float normalizer_ = 1;
};

}  // namespace fabia::cuda::fused
