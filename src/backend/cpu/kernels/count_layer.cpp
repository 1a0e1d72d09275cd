// The forward and backward passes of a layer whose inputs are word counts. Both visit only the
// nonzero counts. Their cost estimates come from the batch that is current when they are submitted.
#include "backend/cpu/kernels/counts.hpp"
#include "backend/cpu/kernels/kernels.hpp"
#include "backend/cpu/kernels/tile.hpp"

namespace fabia::cpu::FABIA_ISA {
namespace {

int count_entries(const CountsView& counts) {
  return counts.get_batch().row_starts[counts.row_count];
}

void multiply_tile(const MultiplyCounts& op, const Tile tile) {
  const CountBatch batch = op.counts.get_batch();
  const Vec* const bias = get_vectors(op.bias, tile.panel);
  for (int row = tile.first_row; row < tile.first_row + tile.row_count; ++row) {
    const PanelRow sum =
        multiply_entries(batch.get_row_entries(row), get_vectors(op.weights, tile.panel));
    FABIA_UNROLL
    for (int part = 0; part < kParts; ++part)
      get_vectors(op.logits, tile.panel, row)[part] =
          bias[part] + compute_input_scale(batch.lengths[row]) * sum[part];
  }
}

void update_panel(const UpdateFromCounts& op, int panel) {
  constexpr int kPrefetchWordCount = 8;  // the hardware cannot predict the irregular stride
  const CountBatch batch = op.counts.get_batch();
  const Adam adam = op.optimizer_state->adam;
  const WeightPrior prior = op.prior;
  const Vec* const logit_gradients = get_vectors(op.logit_gradients, panel);
  Vec* const values = get_vectors(op.weights.value, panel);
  Vec* const first_moments = get_vectors(op.weights.first_moment, panel);
  Vec* const second_moments = get_vectors(op.weights.second_moment, panel);
  for (int i = 0; i < batch.word_count; ++i) {
    const std::ptrdiff_t prefetched_word =
        batch.words[math::min(i + kPrefetchWordCount, batch.word_count - 1)];
    prefetch_for_write(values + prefetched_word * kParts);
    prefetch_for_write(first_moments + prefetched_word * kParts);
    prefetch_for_write(second_moments + prefetched_word * kParts);
    const PanelRow sum = multiply_entries(batch.get_word_entries(i), logit_gradients);
    const SparseAdamDecay decay = op.decays[batch.words[i]];
    FABIA_UNROLL
    for (int part = 0; part < kParts; ++part) {
      const std::ptrdiff_t index = std::ptrdiff_t{batch.words[i]} * kParts + part;
      decay.update(adam, sum[part] - decay.interval * prior.compute_penalty_gradient(values[index]),
                   values[index], first_moments[index], second_moments[index]);
    }
  }
  update_panel_row(adam, compute_column_sums(op.logit_gradients, panel), op.bias, panel);
}

}  // namespace

void submit(StageRunner& runner, const MultiplyCounts& op) {
  const TileGrid grid(runner, op.counts.row_count, op.logits.panel_count());
  runner.submit(op.get_access(), grid.tile_count(),
                2 * count_vectors(count_entries(op.counts), op.logits.column_count),
                [=](int task) { multiply_tile(op, grid.get_tile(task)); });
}

void submit(StageRunner& runner, const UpdateFromCounts& op) {
  const double cycles =
      count_vectors(count_entries(op.counts) + 15 * op.counts.get_batch().word_count,
                    op.logit_gradients.column_count);
  runner.submit(op.get_access(), op.logit_gradients.panel_count(), cycles,
                [=](int panel) { update_panel(op, panel); });
}

}  // namespace fabia::cpu::FABIA_ISA
