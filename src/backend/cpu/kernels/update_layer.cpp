// The weight gradient fused with Adam. Weights and moments exceed the L2 cache, so each is read and
// written once per step, and the gradient stays in registers.
#include "backend/cpu/kernels/kernels.hpp"
#include "backend/cpu/kernels/product.hpp"

namespace fabia::cpu::FABIA_ISA {
namespace {

/// Limits the quads of weight rows in a task, whose accumulators are on the stack.
constexpr int kMaxQuadCount = 256;
constexpr int kPrefetchQuadCount = 12;

/// A Gaussian prior's denominator is 1, so its division can be skipped. Subtracting
/// `inverse_squared_scale`, which is 0, keeps the product from fusing with the caller's
/// subtraction, so that the result is rounded as in the general formula.
template <bool kIsGaussian>
FABIA_METHOD Vec compute_penalty_gradient(const WeightPrior& prior, Vec weight) {
  if constexpr (kIsGaussian) return prior.precision * weight - prior.inverse_squared_scale;
  return prior.compute_penalty_gradient(weight);
}

template <bool kHasMissing, bool kIsGaussian>
void update_weights(const UpdateLayer& op, int panel, int first_quad, int quad_count,
                    const PanelRow gradient_sums) {
  const Adam adam = op.optimizer_state->adam;
  const WeightPrior prior = op.prior;
  const float* const center = op.center;
  const Vec min_weight = math::splat<Vec>(op.min_weight);
  Vec* const values = get_vectors(op.weights.value, panel);
  Vec* const first_moments = get_vectors(op.weights.first_moment, panel);
  Vec* const second_moments = get_vectors(op.weights.second_moment, panel);
  const NibbleLayout layout = NibbleLayout::for_column_index(op.input);
  const Vec* const logit_gradients = get_vectors(op.logit_gradients, panel);

  // Prefetches stop at the end of the task: the next rows may be another thread's.
  const std::ptrdiff_t last_quad = first_quad + quad_count - 1;
  prefetch_for_write(values + std::ptrdiff_t{first_quad} * kQuadVectorCount,
                     math::min(kPrefetchQuadCount, quad_count) * sizeof(Quad));

  // For each input, the sum of `logit_gradients` over the batch rows in which it is missing.
  Vec missing_sums[kHasMissing ? kMaxQuadCount * kQuadVectorCount : 1];
  if constexpr (kHasMissing) {
    multiply_nibbles(op.missing_mask.column_index, layout, logit_gradients, first_quad, quad_count,
                     missing_sums, [&](int quad, const Quad& sums) FABIA_LAMBDA {
                       __builtin_memcpy(missing_sums + (quad - first_quad) * kQuadVectorCount, sums,
                                        sizeof sums);
                     });
  }
  const auto update_quad = [&](std::ptrdiff_t quad, const Quad& sums) FABIA_LAMBDA {
    prefetch_for_write(values + math::min(quad + kPrefetchQuadCount, last_quad) * kQuadVectorCount,
                       sizeof sums);
    FABIA_UNROLL
    for (int i = 0; i < kQuadVectorCount; ++i) {
      Vec observed_sum = gradient_sums[i % kParts];
      if constexpr (kHasMissing)
        observed_sum -= missing_sums[(quad - first_quad) * kQuadVectorCount + i];
      const Vec centering = center[quad * kQuadRowCount + i / kParts] * observed_sum;
      // The loop is bound by loads; without local copies, possible aliasing would force reloads.
      const std::ptrdiff_t index = quad * kQuadVectorCount + i;
      Vec value = values[index];
      Vec first_moment = first_moments[index], second_moment = second_moments[index];
      adam.update(sums[i] - centering - compute_penalty_gradient<kIsGaussian>(prior, value), value,
                  first_moment, second_moment);
      values[index] = math::max(min_weight, value);
      first_moments[index] = first_moment;
      second_moments[index] = second_moment;
    }
  };
  Vec accumulators[kMaxQuadCount * kQuadVectorCount];
  multiply_nibbles(op.input.column_index, layout, logit_gradients, first_quad, quad_count,
                   accumulators, update_quad);
}

}  // namespace

void submit(StageRunner& runner, const UpdateLayer& op) {
  const int input_count = op.input.column_count, batch_size = op.logit_gradients.row_count;
  const int output_count = op.logit_gradients.column_count;
  const int panel_count = op.logit_gradients.panel_count();
  const int quad_count = ceil_div(input_count, kQuadRowCount);
  const int tasks_per_panel = math::max(choose_split_count(runner, panel_count, input_count),
                                        ceil_div(quad_count, kMaxQuadCount));
  const double cycles = estimate_product_cycles(input_count, batch_size, output_count) +
                        10 * count_vectors(input_count, output_count) +
                        5 * count_vectors(batch_size, output_count);
  const bool is_gaussian = op.prior.inverse_squared_scale == 0;
  const auto update = op.missing_mask.words ? update_weights<true, false>
                      : is_gaussian         ? update_weights<false, true>
                                            : update_weights<false, false>;
  runner.submit(op.get_access(), panel_count * tasks_per_panel, cycles, [=](int task) {
    const int panel = task / tasks_per_panel;
    const std::int64_t block = task % tasks_per_panel;
    const int first_quad = quad_count * block / tasks_per_panel;
    const int end_quad = quad_count * (block + 1) / tasks_per_panel;
    const PanelRow gradient_sums = compute_column_sums(op.logit_gradients, panel);

    if (input_count > 0) update(op, panel, first_quad, end_quad - first_quad, gradient_sums);
    if (block == 0) update_panel_row(op.optimizer_state->adam, gradient_sums, op.bias, panel);
  });
}

}  // namespace fabia::cpu::FABIA_ISA
