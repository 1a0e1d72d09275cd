// Operators on groups of one-hot columns. See operators.hpp for conventions.
#pragma once

#include "backend/operators/operator_list.hpp"
#include "core/importance.hpp"
#include "core/views.hpp"
#include "fabia/group.hpp"

namespace fabia {

/// A batch of table rows. An operator with n times as many rows broadcasts each over n consecutive
/// rows.
struct CellsView {
  FABIA_METHOD bool is_one(int row, int column) const { return ones(row, column); }
  FABIA_METHOD bool is_missing(int row, int column) const {
    return missing_mask.words && missing_mask(row, column);
  }
  FABIA_METHOD RegionSet get_regions() const { return {ones.words, missing_mask.words}; }

  BitsView ones;
  BitsView missing_mask = {};  // empty if no cell is missing
  const Group* groups = nullptr;
  int group_count = 0;
};

/// A softmax over each group, and log p of the observed categories.
struct ScoreGroups {
  static constexpr int kGroupsPerPart = 8;  // per row of `log_prob`

  static constexpr auto kCategory = OperatorCategory::kScalar;
  FABIA_METHOD int row_count() const { return logits.row_count; }
  FABIA_METHOD int part_count() const { return log_prob.row_count; }
  FABIA_METHOD double estimate_cycles() const { return 20.0 * logits.column_count; }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {cells}, .writes = {logits, residual, log_prob}};
  }

  FABIA_METHOD void apply(int row, int part) const {
    const int data_row = row / (logits.row_count / cells.ones.row_count);
    const int end = math::min((part + 1) * kGroupsPerPart, cells.group_count);
    float sum = 0;
    for (int index = part * kGroupsPerPart; index < end; ++index)
      sum += score_group(row, data_row, cells.groups[index]);
    log_prob(part, row) = sum;
  }

  FABIA_METHOD float score_group(int row, int data_row, Group group) const {
    const int begin = group.first, end = begin + group.count;
    float max_value = logits(row, begin), observed_logit = 0, sum_exp = 0;
    for (int column = begin; column < end; ++column)
      max_value = math::max(max_value, logits(row, column));
    for (int column = begin; column < end; ++column) {
      float& value = logits(row, column);
      observed_logit += cells.is_one(data_row, column) * (value - max_value);
      sum_exp += value = compute_relative_weight(value, max_value);
    }
    const float scale = 1 / sum_exp, is_observed = cells.is_missing(data_row, begin) ? 0 : 1;
    for (int column = begin; column < end; ++column) {
      const float probability = logits(row, column) *= scale;
      if (residual)
        residual(row, column) = cells.is_one(data_row, column) - is_observed * probability;
    }
    return observed_logit - is_observed * math::log(sum_exp, 0);
  }

  CellsView cells;
  MatrixView logits;  // each group's logits are replaced by their softmax
  MatrixView residual;
  MatrixView log_prob;  // partial sums
};

/// Replaces the weights W in `exp_weights` with exp(W), and sets `exp_negative_weights` to exp(-W).
struct ComputeExpTables {
  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const { return exp_weights; }
  FABIA_METHOD double estimate_cycles() const { return 12; }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {}, .writes = {exp_weights, exp_negative_weights}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int row, ColumnAccessor at) const {
    const auto weight = at(exp_weights, row);
    at(exp_weights, row) =
        math::exp(math::copy_sign(math::clamp_abs(weight, math::kMaxExponent), weight));
    at(exp_negative_weights, row) = 1.0f / at(exp_weights, row);
  }

  MatrixView exp_weights;
  MatrixView exp_negative_weights;
};

/// Adds the groups' term to the result of `ComputeBernoulliFlipScores`. With s = 1 - 2 h_j, it is
/// -s log prod_g sum_m p_m exp(s W_jm).
struct ComputeCategoricalFlipScores {
  /// Rows that share each load from the tables. The last block may extend into the padding.
  static constexpr int kBlockRowCount = 4;

  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const {
    return scores.slice_rows(0, ceil_div(scores.row_count, kBlockRowCount));
  }
  FABIA_METHOD double estimate_cycles() const { return 7.0 * exp_weights.row_count; }
  FABIA_METHOD MemoryAccess get_access() const {
    return {
        .reads = {cells, category_probabilities, exp_weights, exp_negative_weights, units.words},
        .writes = {scores}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int block, ColumnAccessor at) const {
    using Real = typename ColumnAccessor::Real;
    const int first_row = block * kBlockRowCount;
    math::MaskOf<Real> is_on[kBlockRowCount];
    Real products[kBlockRowCount], sums[kBlockRowCount];
    math::IntOf<Real> exponents[kBlockRowCount] = {};
    FABIA_UNROLL
    for (int i = 0; i < kBlockRowCount; ++i)
      is_on[i] = at(units, first_row + i), products[i] = math::splat<Real>(1);
    for (int index = 0; index < cells.group_count; ++index) {
      const Group group = cells.groups[index];
      FABIA_UNROLL
      for (Real& sum : sums) sum = math::splat<Real>(1e-37f);
      for (int column = group.first; column < group.first + group.count; ++column) {
        const float* const probabilities = &category_probabilities(first_row, column);
        const Real if_on = at(exp_negative_weights, column), if_off = at(exp_weights, column);
        FABIA_UNROLL
        for (int i = 0; i < kBlockRowCount; ++i)
          sums[i] += probabilities[i * kPanelWidth] * (is_on[i] ? if_on : if_off);
      }
      FABIA_UNROLL
      for (int i = 0; i < kBlockRowCount; ++i) {
        const Real factor =
            cells.is_missing(first_row + i, group.first) ? math::splat<Real>(1) : sums[i];
        products[i] = math::mantissa(products[i]) * factor;
        exponents[i] += math::exponent(products[i]);
      }
    }
    FABIA_UNROLL
    for (int i = 0; i < kBlockRowCount; ++i) {
      const Real log_ratio = math::log(math::mantissa(products[i]), exponents[i]);
      if (first_row + i < scores.row_count)
        at(scores, first_row + i) += is_on[i] ? log_ratio : -log_ratio;
    }
  }

  CellsView cells;
  MatrixView category_probabilities;  // `ScoreGroups::logits`, after that operator
  MatrixView exp_weights;             // columns x units
  MatrixView exp_negative_weights;
  BitsView units;
  MatrixView scores;
};

using CategoricalOperators =
    OperatorList<ScoreGroups, ComputeExpTables, ComputeCategoricalFlipScores>;

}  // namespace fabia
