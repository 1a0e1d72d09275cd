// Reductions over the samples of each data row.
#include "backend/cpu/kernels/kernels.hpp"
#include "backend/cpu/kernels/tile.hpp"

namespace fabia::cpu::FABIA_ISA {
namespace {

FABIA_METHOD void summarize_row(const SummarizeSamples& op, int row) {
  const auto get_value = [&](int sample)
                             FABIA_LAMBDA { return op.values(0, row * op.stride + sample); };
  double sum = 0, sum_exp = 0;
  float max_value = get_value(0);
  for (int sample = 0; sample < op.sample_count; ++sample) {
    sum += get_value(sample);
    max_value = math::max(max_value, get_value(sample));
  }
  for (int sample = 0; sample < op.sample_count; ++sample)
    sum_exp += compute_relative_weight(get_value(sample), max_value);
  op.store(row, sum, max_value, sum_exp);
}

}  // namespace

void submit(StageRunner& runner, const SummarizeSamples& op) {
  const TileGrid grid(runner, op.summary.row_count, 1);
  const double cycles = 10.0 * grid.row_count * op.sample_count;
  runner.submit(op.get_access(), grid.tile_count(), cycles, [=](int task) {
    const Tile tile = grid.get_tile(task);
    for (int row = tile.first_row; row < tile.first_row + tile.row_count; ++row)
      summarize_row(op, row);
  });
}

}  // namespace fabia::cpu::FABIA_ISA
