// The softmax over a vocabulary. A task takes a block of rows, which stays in the L2 cache through
// three passes: the maximum, the exponentials and their normalization.
#include "backend/cpu/kernels/kernels.hpp"
#include "backend/cpu/kernels/simd.hpp"

namespace fabia::cpu::FABIA_ISA {
namespace {

/// Matrices are padded to whole blocks, so the passes need no bounds check on rows.
constexpr int kBlockRowCount = 8;

/// Calls `visit(row, offset, is_valid)` for each vector of a block. Padding lanes are not valid.
template <class Visit>
FABIA_METHOD void for_each_vector(const MatrixView logits, Visit visit) {
  const auto visit_panel = [&](int panel, auto get_mask) FABIA_LAMBDA {
    const std::ptrdiff_t start = get_vectors(logits, panel) - get_vectors(logits, 0);
    FABIA_UNROLL
    for (int i = 0; i < kBlockRowCount * kParts; ++i)
      visit(i / kParts, start + i, get_mask(i % kParts));
  };
  const int last_panel = logits.panel_count() - 1;
  for (int panel = 0; panel < last_panel; ++panel)
    visit_panel(panel, [](int) FABIA_LAMBDA { return IntVec{} - 1; });
  visit_panel(last_panel, [&](int part) FABIA_LAMBDA {
    return get_valid_mask(last_panel * kParts + part, logits.column_count);
  });
}

void score_block(const ScoreCounts& op, int first_row) {
  const CountBatch batch = op.counts.get_batch();
  const int row_count = math::min(kBlockRowCount, op.logits.row_count - first_row);
  const int repeat_count = op.logits.row_count / op.counts.row_count;
  Vec* const logits = get_vectors(op.logits, 0, first_row);

  Vec max_values[kBlockRowCount];
  for (Vec& max_value : max_values) max_value = math::splat<Vec>(-__builtin_inff());
  for_each_vector(op.logits, [&](int row, std::ptrdiff_t offset, IntVec is_valid) FABIA_LAMBDA {
    max_values[row] = is_valid ? math::max(max_values[row], logits[offset]) : max_values[row];
  });
  double token_sums[kBlockRowCount] = {};  // of logit - max_value, over the tokens
  for (int row = 0; row < kBlockRowCount; ++row) {
    float max_value = max_values[row][0];
    for (int lane = 1; lane < kLanes; ++lane)
      max_value = math::max(max_value, max_values[row][lane]);
    max_values[row] = math::splat<Vec>(max_value);
    if (row >= row_count || !op.log_prob) continue;
    for (const SparseEntry& entry : batch.get_row_entries((first_row + row) / repeat_count))
      token_sums[row] += entry.value * (op.logits(first_row + row, entry.index) - max_value);
  }

  const bool needs_softmax = op.probabilities || op.residual;
  Vec exp_sums[kBlockRowCount] = {};
  for_each_vector(op.logits, [&](int row, std::ptrdiff_t offset, IntVec is_valid) FABIA_LAMBDA {
    const Vec weight = is_valid ? compute_relative_weight(logits[offset], max_values[row]) : Vec{};
    exp_sums[row] += weight;
    if (needs_softmax) logits[offset] = weight;
  });
  // These stay zero for padding rows.
  float scales[kBlockRowCount] = {}, lengths[kBlockRowCount] = {}, smoothing[kBlockRowCount] = {};
  for (int row = 0; row < row_count; ++row) {
    const float sum_exp = sum_lanes(exp_sums[row]);
    const float length = batch.lengths[(first_row + row) / repeat_count];
    if (op.log_prob)
      op.log_prob(0, first_row + row) = token_sums[row] - length * math::log(sum_exp, 0);
    scales[row] = 1 / sum_exp;
    smoothing[row] = op.smoothing;
    lengths[row] = length + op.smoothing * op.logits.column_count;
  }
  if (!needs_softmax) return;

  Vec* const probabilities =
      op.probabilities ? get_vectors(op.probabilities, 0, first_row) : nullptr;
  Vec* const residual = op.residual ? get_vectors(op.residual, 0, first_row) : nullptr;
  for_each_vector(op.logits, [&](int row, std::ptrdiff_t offset, IntVec is_valid) FABIA_LAMBDA {
    const Vec probability = logits[offset] * scales[row];
    if (probabilities) probabilities[offset] = probability;
    if (residual) residual[offset] = is_valid ? smoothing[row] - lengths[row] * probability : Vec{};
  });
  for (int row = first_row; residual && row < first_row + row_count; ++row) {
    for (const SparseEntry& entry : batch.get_row_entries(row / repeat_count))
      op.residual(row, entry.index) += entry.value;
  }
}

}  // namespace

void submit(StageRunner& runner, const ScoreCounts& op) {
  runner.submit(op.get_access(), ceil_div(op.logits.row_count, kBlockRowCount),
                15 * count_vectors(op.logits.row_count, op.logits.column_count),
                [=](int block) { score_block(op, block * kBlockRowCount); });
}

}  // namespace fabia::cpu::FABIA_ISA
