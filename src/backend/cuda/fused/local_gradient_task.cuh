// Local expectation gradients in a fused training step.
//
// Flipping unit j from h_j divides the probability of output m's value y_m by
//
//     likelihood_m + |residual_m| exp(W_jm)     if y_m = h_j
//     likelihood_m + |residual_m| exp(-W_jm)    otherwise.
#pragma once

#include "backend/cuda/fused/bernoulli.cuh"
#include "backend/cuda/fused/step_context.cuh"

namespace fabia::cuda::fused {

/// One thread's 4 batch rows x 4 units. Cell i is row i % 4 of unit i / 4.
class FlipPatch {
 public:
  static constexpr int kSize = LocalGradientJob::kPatchSize;
  static constexpr int kCellCount = kSize * kSize;

  __device__ __forceinline__ FlipPatch(const PackedBits& units, int first_row, int first_unit)
      : first_row_(first_row), first_unit_(first_unit) {
    const auto words =
        as_vector<std::uint32_t>(&units.get_word(first_unit / kChunkSize, first_row));
    FABIA_UNROLL
    for (int i = 0; i < kCellCount; ++i) {
      on_masks_[i] =
          keep_in_register(0 - (words[i % kSize] >> (first_unit % kChunkSize + i / kSize) & 1));
    }
  }

  /// Adds `sign` times the log2 of the divisors of the outputs from `first` on, `step` apart, with
  /// one logarithm for each `group_size` of them.
  __device__ __forceinline__ void accumulate(FlipSums& sums, const FlipOperands& flips, float sign,
                                             int first, int step, int group_size) const {
    const int output_count = flips.output_count;
    if (first >= output_count) return;
    float* likelihoods = &flips.likelihoods(first_row_, first);
    float* residuals = &flips.residuals(first_row_, first);
    float* exp_weights = &flips.exp_weights(first_unit_, first);
    const int row_step = step * flips.likelihoods.stride,
              unit_step = step * flips.exp_weights.stride;
    const auto load_next = [&](Output& output) FABIA_LAMBDA {
      output = {as_vector<float>(likelihoods), as_vector<float>(residuals),
                as_vector<float>(exp_weights)};
      likelihoods += row_step, residuals += row_step, exp_weights += unit_step;
    };
    FABIA_NO_UNROLL
    for (; first < output_count; first += group_size * step) {
      float products[kCellCount];
      FABIA_UNROLL
      for (float& product : products) product = 1;
      run_double_buffered<Output>(
          first, math::min(first + group_size * step, output_count), step, load_next,
          [&](const Output& output) FABIA_LAMBDA { multiply(products, output); });
      FABIA_UNROLL
      for (int i = 0; i < kCellCount; ++i) sums[i][threadIdx.x] += sign * __log2f(products[i]);
    }
  }

 private:
  struct Output {
    Vector4<float> likelihoods;
    Vector4<float> residuals;
    Vector4<float> exp_weights;
  };

  __device__ __forceinline__ void multiply(float (&products)[kCellCount],
                                           const Output& output) const {
    FABIA_UNROLL
    for (int unit = 0; unit < kSize; ++unit) {
      const std::uint32_t if_equal = __float_as_uint(output.exp_weights[unit]);
      const std::uint32_t if_different = __float_as_uint(1 / output.exp_weights[unit]);
      FABIA_UNROLL
      for (int row = 0; row < kSize; ++row) {
        const int i = unit * kSize + row;
        const std::uint32_t off_mask = math::to_bits(output.residuals[row]) >> 31;
        const float power =
            __uint_as_float(select_bits(on_masks_[i] ^ off_mask, if_equal, if_different));
        products[i] *= output.likelihoods[row] + fabsf(output.residuals[row]) * power;
      }
    }
  }

  int first_row_;
  int first_unit_;
  std::uint32_t on_masks_[kCellCount];
};

/// Sets `sums` to the log2 of the divisors of log p below, less those of log q above.
FABIA_DEVICE void sum_flip_divisors(FlipSums& sums, const LocalGradientJob& job,
                                    const FlipPatch& patch, int first, int step) {
  // A product that overflows or underflows stays infinite or zero. The rare thread whose total is
  // not finite repeats its work with one logarithm for each factor.
  constexpr int kOutputsPerLogarithm = 32;
  for (int group_size = kOutputsPerLogarithm;; group_size = 1) {
    FABIA_UNROLL
    for (auto& cell : sums) cell[threadIdx.x] = 0;
    FABIA_NO_UNROLL
    for (int sign = 1; sign >= -1; sign -= 2) {
      patch.accumulate(sums, sign > 0 ? job.below : job.above, sign, first, step, group_size);
    }
    float total = 0;
    FABIA_UNROLL
    for (const auto& cell : sums) total += cell[threadIdx.x];
    if (group_size == 1 || fabsf(total) < INFINITY) return;
  }
}

template <int kTileWidth>
FABIA_DEVICE void run_local_gradient_task(StepContext<kTileWidth>& context,
                                          const LocalGradientJob& job, int task) {
  constexpr int kSize = FlipPatch::kSize;
  const LevelGradient& level = job.level;
  const int batch_size = context.launch.batch_size;
  const unsigned row_patch_count = job.row_patch_count;
  const unsigned patch_count = row_patch_count * job.unit_patch_count;
  const unsigned row_task_count = ceil_div<unsigned>(batch_size, kSize * row_patch_count);
  // The threads that share a patch divide the outputs.
  const int part = threadIdx.x / patch_count, part_count = kBlockThreadCount / patch_count;
  const unsigned patch = threadIdx.x % patch_count;
  const int first_row = kSize * (task % row_task_count * row_patch_count + patch % row_patch_count);
  const int first_unit =
      kSize * (task / row_task_count * job.unit_patch_count + patch / row_patch_count);
  // At the end, part i of a patch finishes its cell i.
  const int row = first_row + part % kSize, unit = first_unit + part / kSize;
  const bool has_cell = part < FlipPatch::kCellCount && row < batch_size && unit < level.width;
  const float strength = context.compute_strength(level);
  context.barrier.wait();

  FlipSums& sums = context.scratch.flip_sums;
  if (part < part_count && first_row < batch_size && first_unit < level.width) {
    sum_flip_divisors(sums, job, FlipPatch(level.units, first_row, first_unit), part, part_count);
  }
  float logit = 0, generative_logit = 0, penalty_gradient = 0;
  std::uint32_t word = 0;
  if (has_cell) {
    logit = level.logits(row, unit);
    generative_logit = job.generative_logits(row, unit);
    word = level.units.get_word(unit / kChunkSize, row);
    penalty_gradient = context.compute_penalty_gradient(level, strength, unit);
  }
  __syncthreads();
  if (has_cell) {
    float sum = 0;
    for (int i = 0; i < part_count; ++i) sum += sums[part][i * patch_count + patch];
    const float flip_score = (word >> unit % kChunkSize & 1 ? math::kLn2 : -math::kLn2) * sum;
    const auto distribution = make_bernoulli(logit);
    level.logit_gradients(row, unit) = to_finite_half(
        compute_local_gradient(distribution.on(), distribution.off(),
                               flip_score + generative_logit - logit, penalty_gradient));
  }
  __syncthreads();
}

}  // namespace fabia::cuda::fused
