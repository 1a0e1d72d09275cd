// A sigmoid layer whose units are sampled or given: the product, probabilities, sample,
// log-probability and residual in one kernel.
#include "backend/cuda/kernels/logits.cuh"

namespace fabia::cuda {
namespace {

using Bernoulli = math::Bernoulli<float>;

/// Stores the requested outputs. Returns -log p(value), or zero in the padding.
FABIA_DEVICE float store_outputs(const Activations& out, int panel, int row, bool is_valid_row,
                                 bool is_valid_column, float logit, const Bernoulli& unit,
                                 bool value) {
  if (!is_valid_row) return 0;
  if (out.logits) get_element(out.logits, panel, row) = logit;
  if (out.on) get_element(out.on, panel, row) = unit.on();
  if (out.off) get_element(out.off, panel, row) = unit.off();
  if (!is_valid_column) return 0;
  if (out.residual) get_element(out.residual, panel, row) = unit.residual(value);
  return unit.penalty(value) + math::log1p(unit.odds);
}

template <class Shape>
struct SampleBody {
  FABIA_DEVICE void run(const SampleLayer& op, int block) {
    for_each_logit<Shape>(
        op.affine, op.units.row_count, block, [&](int panel, int row, float logit) {
          const int column = panel * kPanelWidth + get_thread_column();
          const bool is_valid_row = row < op.units.row_count,
                     is_valid_column = column < op.units.column_count;
          if (op.logit_shifts && is_valid_row)
            logit += get_element(op.logit_shifts, panel,
                                 row / (op.units.row_count / op.logit_shifts.row_count));
          const Bernoulli unit(logit);
          const bool value =
              is_valid_row && is_valid_column &&
              unit.sample(random::uniform<float>(op.keys[row], op.level, op.unit_ids[column]));
          const unsigned two_words = __ballot_sync(kFullWarpMask, value);
          if (get_thread_column() == 0)
            op.units.get_word(panel, row) = two_words >> threadIdx.x % kWarpSize;
          store_partial_sum(op.negative_log_prob, panel, row,
                            store_outputs(op.activations, panel, row, is_valid_row, is_valid_column,
                                          logit, unit, value));
        });
  }
};

template <class Shape>
struct ScoreBody {
  FABIA_DEVICE void run(const ScoreLayer& op, int block) {
    const int row_count = op.affine.input.row_count;
    const int repeat_count = op.units.words ? row_count / op.units.row_count : 1;
    for_each_logit<Shape>(op.affine, row_count, block, [&](int panel, int row, float logit) {
      const bool is_valid_column =
          panel * kPanelWidth + get_thread_column() < op.affine.bias.column_count;
      const bool is_excluded =
          op.get_excluded_mask(panel, row / repeat_count) >> get_thread_column() & 1;
      const bool value = !is_excluded && op.units.words &&
                         op.units.get_word(panel, row / repeat_count) >> get_thread_column() & 1;
      const Bernoulli unit(is_excluded ? 0 : logit,
                           is_excluded ? 0 : Bernoulli::compute_odds(logit));
      store_partial_sum(op.log_prob, panel, row,
                        -store_outputs(op.activations, panel, row, row < row_count, is_valid_column,
                                       logit, unit, value));
    });
  }
};

}  // namespace

void submit(LaunchPlan& plan, const SampleLayer& op) {
  enqueue_layer<SampleBody>(plan, op, op.units.row_count);
}

void submit(LaunchPlan& plan, const ScoreLayer& op) {
  enqueue_layer<ScoreBody>(plan, op, op.affine.input.row_count);
}

}  // namespace fabia::cuda
