#include "belief/execution/observed_batch.hpp"

#include <algorithm>

namespace fabia::belief {
namespace {

/// Applies `slice` to the value and to the moments, which are empty in scoring.
template <class Function>
ParameterView slice_parameter(ParameterView parameter, Function slice) {
  for (MatrixView* view : {&parameter.value, &parameter.first_moment, &parameter.second_moment}) {
    if (*view) *view = slice(*view);
  }
  return parameter;
}

MatrixView slice_block_columns(const MatrixView& matrix, const ColumnBlock& block) {
  return matrix.slice_columns(block.first_column, block.column_count);
}

const float* offset_center(const float* center, const ColumnBlock& block) {
  return center ? center + block.first_column : nullptr;
}

}  // namespace

ObservedBatch::ObservedBatch(Backend& backend, const Network& network,
                             const BlockEncoders& encoders, int sample_count,
                             const OptimizerState* optimizer_state)
    : row_count_(encoders.config.batch_size * encoders.config.copy_count),
      optimizer_state_(optimizer_state),
      keys_(backend, row_count_ * sample_count) {
  const std::vector<ColumnBlock>& columns = encoders.observed.get_blocks();
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const BatchConfig config{
        .sample_count = sample_count,
        .unit_count = network.get_width(1),
        // A sparse index reads the zero row after the weights, which only the last block has.
        .is_sparse = network.has_sparse_data && index + 1 == columns.size(),
        .column_means = network.levels[0].center.data() + columns[index].first_column,
        .optimizer_state = optimizer_state};
    blocks_.push_back({columns[index], encoders.encoders[index]->create_batch(backend, config)});
  }
  if (blocks_.size() == 1) return;
  int max_output_count = network.get_width(1);
  if (!network.baselines.empty())
    max_output_count = std::max(max_output_count, network.baselines[0].readout.value.column_count);
  logit_sums_ = Matrix(backend, row_count_, max_output_count);
  block_logits_ = Matrix(backend, row_count_, max_output_count);
  block_flip_scores_ = Matrix(backend, get_draw_count(), network.get_width(1));
  zero_bias_.value = Matrix(backend, 1, max_output_count);
  discarded_bias_.value = Matrix(backend, 1, max_output_count);
  discarded_bias_.allocate_moments(backend);
}

void ObservedBatch::allocate_inputs(Backend& backend) {
  for (const Block& block : blocks_) block.batch->allocate_inputs(backend);
}

void ObservedBatch::allocate_output(Backend& backend, BlockOutput output) {
  for (const Block& block : blocks_) block.batch->allocate_output(backend, output);
}

LayerDescription ObservedBatch::slice_input_layer(const LayerDescription& layer,
                                                  const ColumnBlock& block,
                                                  const ParameterView& substitute_bias) const {
  LayerDescription result = layer;
  result.weights = slice_parameter(layer.weights, [&](const MatrixView& matrix) {
    return matrix.slice_rows(block.first_column, block.column_count);
  });
  if (block.first_column == 0) return result;
  result.bias = slice_parameter(substitute_bias, [&](const MatrixView& matrix) {
    return matrix.slice_columns(0, layer.bias.value.column_count);
  });
  return result;
}

Affine ObservedBatch::encode_inputs(Backend& backend, const LayerDescription& layer,
                                    const float* center, const MatrixView& scratch) const {
  if (blocks_.size() == 1) return get_first_block().encode_inputs(backend, layer, center, scratch);
  const MatrixView sums = logit_sums_.slice_columns(0, layer.bias.value.column_count);
  const MatrixView addend = block_logits_.slice_columns(0, sums.column_count);
  for (const auto& [columns, batch] : blocks_) {
    const Affine affine =
        batch->encode_inputs(backend, slice_input_layer(layer, columns, zero_bias_),
                             offset_center(center, columns), scratch);
    const bool is_first = columns.first_column == 0;
    backend.run(ScoreLayer{.affine = affine, .activations = {.logits = is_first ? sums : addend}});
    if (!is_first) backend.run(AddMatrix{addend, sums});
  }
  return {.input = {.row_count = row_count_}, .weights = {}, .bias = sums};
}

void ObservedBatch::update_input_layer(Backend& backend, const LayerDescription& layer,
                                       const float* center,
                                       const MatrixView& logit_gradients) const {
  for (const auto& [columns, batch] : blocks_) {
    batch->update_input_layer(backend, slice_input_layer(layer, columns, discarded_bias_),
                              offset_center(center, columns), logit_gradients);
  }
}

void ObservedBatch::add_log_likelihood(Backend& backend, const Affine& logits,
                                       const MatrixView& partial_sums) const {
  int first_row = 0;
  for (const auto& [columns, batch] : blocks_) {
    const Affine block_logits{logits.input, logits.center,
                              slice_block_columns(logits.weights, columns),
                              slice_block_columns(logits.bias, columns)};
    const int row_count = batch->get_partial_sum_count();
    batch->add_log_likelihood(backend, block_logits, partial_sums.slice_rows(first_row, row_count));
    first_row += row_count;
  }
}

void ObservedBatch::compute_flip_scores(Backend& backend, const MatrixView& weights,
                                        const BitsView& units, const MatrixView& scores) const {
  for (const auto& [columns, batch] : blocks_) {
    const bool is_first = columns.first_column == 0;
    batch->compute_flip_scores(backend, slice_block_columns(weights, columns), units,
                               is_first ? scores : block_flip_scores_);
    if (!is_first) backend.run(AddMatrix{block_flip_scores_, scores});
  }
}

void ObservedBatch::predict_values(Backend& backend, const MatrixView& importance_weights,
                                   const MatrixView& predictions) const {
  for (const auto& [columns, batch] : blocks_)
    batch->predict_values(backend, importance_weights, slice_block_columns(predictions, columns));
}

void ObservedBatch::update_output_layer(Backend& backend, const LayerDescription& layer,
                                        const BitsView& units, const float* center) const {
  for (const Block& block : blocks_) {
    const auto slice = [&](const MatrixView& matrix) {
      return slice_block_columns(matrix, block.columns);
    };
    UpdateLayer op{units,
                   center,
                   block.batch->get_residual(),
                   layer.prior,
                   optimizer_state_,
                   slice_parameter(layer.weights, slice),
                   slice_parameter(layer.bias, slice)};
    if (block.columns.model->get_traits().has_nonnegative_weights) op.min_weight = 0;
    backend.run(op);
  }
}

int ObservedBatch::get_partial_sum_count() const {
  int count = 0;
  for (const Block& block : blocks_) count += block.batch->get_partial_sum_count();
  return count;
}

std::vector<MatrixView> ObservedBatch::get_residuals() const {
  std::vector<MatrixView> residuals;
  for (const Block& block : blocks_) residuals.push_back(block.batch->get_residual());
  return residuals;
}

}  // namespace fabia::belief
