// Operators that fill in and predict missing values. See operators.hpp for conventions.
#pragma once

#include "backend/operators/categorical.hpp"
#include "backend/operators/operator_list.hpp"
#include "core/importance.hpp"
#include "core/views.hpp"

namespace fabia {

/// The real-valued part of the recognition network's input: the column mean for a missing cell, and
/// otherwise `probabilities`, or zero if that is empty. Each row of `imputed_inputs` corresponds to
/// an equal number of consecutive rows of `missing_mask`.
struct FillMissingInputs {
  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const { return imputed_inputs; }
  FABIA_METHOD double estimate_cycles() const { return 4; }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {missing_mask.words, means, probabilities}, .writes = {imputed_inputs}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int row, ColumnAccessor at) const {
    const auto observed = probabilities ? at(probabilities, row) : typename ColumnAccessor::Real{};
    const int mask_row = row * (missing_mask.row_count / imputed_inputs.row_count);
    at(imputed_inputs, row) = at(missing_mask, mask_row) ? at(means, 0) : observed;
  }

  BitsView missing_mask;
  MatrixView means;
  MatrixView probabilities;
  MatrixView imputed_inputs;
};

/// Each cell's probability of being 1 given the rest of its row, from weighted posterior samples.
/// Dividing a sample's weight by the cell's own likelihood removes the cell from the conditioning.
struct PredictCells {
  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const { return predictions; }
  FABIA_METHOD int sample_count() const { return logits.row_count / predictions.row_count; }
  FABIA_METHOD double estimate_cycles() const { return 20.0 * sample_count(); }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {cells, logits, weights}, .writes = {predictions}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int row, ColumnAccessor at) const {
    using Real = typename ColumnAccessor::Real;
    const auto is_one = at(cells.ones, row);
    const auto is_missing =
        cells.missing_mask.words ? at(cells.missing_mask, row) : math::MaskOf<Real>{};
    Marginal<Real> sums;
    for (int sample = row * sample_count(); sample < (row + 1) * sample_count(); ++sample) {
      const math::Bernoulli<Real> cell(at(logits, sample));
      const Real likelihood = is_missing ? math::splat<Real>(1) : is_one ? cell.on() : cell.off();
      sums.add(weights(0, sample), cell.on() / likelihood, cell.off() / likelihood);
    }
    at(predictions, row) = sums.on / (sums.on + sums.off);
  }

  CellsView cells;
  MatrixView logits;  // after `ScoreGroups`: probabilities in the categorical columns
  MatrixView weights;
  MatrixView predictions;
};

/// Overwrites the predictions of `PredictCells` in the categorical columns, leaving out a whole
/// group at a time.
struct PredictGroups {
  static constexpr auto kCategory = OperatorCategory::kScalar;
  FABIA_METHOD int row_count() const { return cell_operator.predictions.row_count; }
  FABIA_METHOD int part_count() const { return cell_operator.cells.group_count; }
  FABIA_METHOD double estimate_cycles() const {
    return 3.0 * cell_operator.sample_count() * cell_operator.logits.column_count;
  }
  FABIA_METHOD MemoryAccess get_access() const { return cell_operator.get_access(); }

  FABIA_METHOD void apply(int row, int group_index) const {
    const auto& [cells, probabilities, weights, predictions] = cell_operator;
    const int begin = cells.groups[group_index].first;
    const int end = begin + cells.groups[group_index].count;
    int observed_column = -1;
    for (int column = begin; column < end; ++column) {
      if (cells.is_one(row, column)) observed_column = column;
      predictions(row, column) = 0;
    }
    const int sample_count = cell_operator.sample_count();
    float total_weight = 0;
    for (int sample = row * sample_count; sample < (row + 1) * sample_count; ++sample) {
      const float likelihood =
          observed_column < 0 ? 1 : math::max(probabilities(sample, observed_column), 1e-37f);
      const float weight = weights(0, sample) / likelihood;
      total_weight += weight;
      for (int column = begin; column < end; ++column)
        predictions(row, column) += weight * probabilities(sample, column);
    }
    for (int column = begin; column < end; ++column) predictions(row, column) /= total_weight;
  }

  PredictCells cell_operator;
};

using MissingValueOperators = OperatorList<FillMissingInputs, PredictCells, PredictGroups>;

}  // namespace fabia
