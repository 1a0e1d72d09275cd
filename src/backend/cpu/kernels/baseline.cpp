// The forward and backward passes of NVIL's baseline network. `UpdateLayer` updates its hidden
// layer.
#include "backend/cpu/kernels/kernels.hpp"
#include "backend/cpu/kernels/product.hpp"

namespace fabia::cpu::FABIA_ISA {
namespace {

void predict_tile(const PredictBaseline& op, const Tile tile) {
  Vec* const hidden = get_vectors(op.hidden, tile.panel, tile.first_row);
  const Vec* const readout = get_vectors(op.readout, tile.panel);
  prefetch_partial_sums(op.prediction, tile);
  compute_logits(op.affine, tile, hidden);
  Vec odds[Tile::kMaxRowCount * kParts];  // in a separate loop, as in sigmoid_layer.cpp
  for (int i = 0; i < tile.row_count * kParts; ++i)
    odds[i] = math::Bernoulli<Vec>::compute_odds(2 * hidden[i]);
  for (int i = 0; i < tile.row_count * kParts; ++i) hidden[i] = math::tanh(hidden[i], odds[i]);
  Vec sums[Tile::kMaxRowCount / kLanes];
  reduce_rows(tile.row_count, 0, kAdd, sums, [&](int row, int part) FABIA_LAMBDA {
    return hidden[row * kParts + part] * readout[part];
  });
  for (int index = 0; index < ceil_div(tile.row_count, kLanes); ++index)
    get_partial_sums(op.prediction, tile, index) = sums[index];
}

void train_panel(const TrainBaseline& op, int panel) {
  const Vec* const hidden = get_vectors(op.hidden, panel);
  Vec* const logit_gradients = get_vectors(op.logit_gradients, panel);
  const Vec* const readout = get_vectors(op.readout.value, panel);
  PanelRow readout_gradient = {};
  for (int row = 0; row < op.hidden.row_count; ++row) {
    const float signal = op.signals(0, row);
    FABIA_UNROLL
    for (int part = 0; part < kParts; ++part) {
      const Vec unit = hidden[row * kParts + part];
      logit_gradients[row * kParts + part] = compute_baseline_gradient(signal, readout[part], unit);
      readout_gradient[part] += signal * unit;
    }
  }
  update_panel_row(op.optimizer_state->adam, readout_gradient, op.readout, panel);
}

}  // namespace

void submit(StageRunner& runner, const PredictBaseline& op) {
  const int row_count = op.hidden.row_count, unit_count = op.hidden.column_count;
  const TileGrid grid(runner, row_count, op.hidden.panel_count());
  const double cycles =
      estimate_product_cycles(row_count, op.affine.input.column_count, unit_count) +
      15 * count_vectors(row_count, unit_count);
  runner.submit(op.get_access(), grid.tile_count(), cycles,
                [=](int task) { predict_tile(op, grid.get_tile(task)); });
}

void submit(StageRunner& runner, const TrainBaseline& op) {
  runner.submit(op.get_access(), op.hidden.panel_count(),
                6 * count_vectors(op.hidden.row_count, op.hidden.column_count),
                [=](int panel) { train_panel(op, panel); });
}

}  // namespace fabia::cpu::FABIA_ISA
