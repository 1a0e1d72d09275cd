// Operators of importance sampling. See operators.hpp for conventions.
#pragma once

#include "backend/operators/operator_list.hpp"
#include "core/importance.hpp"
#include "core/views.hpp"

namespace fabia {

/// Sums the partial sums of each batch row.
struct ReducePartialSums {
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {partial_sums}, .writes = {totals}};
  }

  MatrixView partial_sums;
  MatrixView totals;
};

/// Reduces the first `sample_count` of each data row's `stride` values to a row of `summary`.
struct SummarizeSamples {
  enum Column { kMean, kMaxValue, kSumExp, kColumnCount };  // kSumExp sums exp(value - max_value)

  FABIA_METHOD void store(int row, double sum, float max_value, double sum_exp) const {
    summary(row, kMean) = static_cast<float>(sum / sample_count);
    summary(row, kMaxValue) = max_value;
    summary(row, kSumExp) = static_cast<float>(sum_exp);
  }
  FABIA_METHOD MemoryAccess get_access() const { return {.reads = {values}, .writes = {summary}}; }

  MatrixView values;
  int stride;
  int sample_count;
  MatrixView summary;
};

/// Normalized importance weights, from `sample_count` values of log p - log q per data row.
struct NormalizeImportanceWeights {
  static constexpr auto kCategory = OperatorCategory::kScalar;
  FABIA_METHOD int row_count() const { return values.column_count / sample_count; }
  FABIA_METHOD int part_count() const { return 1; }
  FABIA_METHOD double estimate_cycles() const { return 60.0 * sample_count; }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {values}, .writes = {weights, signals, bounds}};
  }

  FABIA_METHOD void apply(int row, int) const {
    const int offset = row * sample_count;
    const auto get_value = [&](int sample) FABIA_LAMBDA { return values(0, offset + sample); };
    const LogSumExp total(sample_count, get_value);
    float shifted_sum = 0;  // of differences from the maximum, to preserve precision
    for (int sample = 0; sample < sample_count; ++sample) {
      weights(0, offset + sample) =
          compute_relative_weight(get_value(sample), total.max_value) / total.sum_exp;
      shifted_sum += get_value(sample) - total.max_value;
    }
    if (!signals) return;
    bounds(0, row) = total.max_value + math::log(total.sum_exp / sample_count, 0);
    for (int sample = 0; sample < sample_count; ++sample) {
      const float mean_of_others =
          (shifted_sum - (get_value(sample) - total.max_value)) / (sample_count - 1);
      const LogSumExp leave_one_out(sample_count, [&](int i) FABIA_LAMBDA {
        return i == sample ? mean_of_others : get_value(i) - total.max_value;
      });
      signals(0, offset + sample) = math::log(total.sum_exp / leave_one_out.sum_exp, 0) -
                                    leave_one_out.max_value - weights(0, offset + sample);
    }
  }

  MatrixView values;
  int sample_count;
  MatrixView weights;
  MatrixView signals = {};  // for VIMCO: the coefficient of each sample's gradient of log q
  MatrixView bounds = {};   // per data row; computed only with `signals`
};

/// Each row of `target` is the weighted sum of an equal number of consecutive rows of `source`,
/// clipped to its end. `target` may alias `source` if they have equal row counts.
struct CombineSamples {
  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const { return target; }
  FABIA_METHOD double estimate_cycles() const { return 2.0 * source.row_count / target.row_count; }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {source, weights}, .writes = {target}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int row, ColumnAccessor at) const {
    const int sample_count = ceil_div(source.row_count, target.row_count);
    const int end = math::min((row + 1) * sample_count, source.row_count);
    typename ColumnAccessor::Real sum = {};
    for (int sample = row * sample_count; sample < end; ++sample)
      sum += (weights ? weights(0, sample) : 1.0f) * at(source, sample);
    at(target, row) = sum;
  }

  MatrixView source;
  MatrixView weights;  // empty for ones
  MatrixView target;
};

/// Moves each data row's q by the fraction `rate` towards the posterior means that its weighted
/// samples estimate.
struct RefineLogitShifts {
  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const { return logit_shifts; }
  FABIA_METHOD double estimate_cycles() const {
    return 20.0 * on.row_count / logit_shifts.row_count;
  }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {weights, on, off, flip_scores, generative_logits}, .writes = {logit_shifts}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int row, ColumnAccessor at) const {
    using Real = typename ColumnAccessor::Real;
    const int sample_count = on.row_count / logit_shifts.row_count;
    Marginal<Real> current, posterior;
    for (int sample = row * sample_count; sample < (row + 1) * sample_count; ++sample) {
      const math::Bernoulli<Real> conditional(at(flip_scores, sample) +
                                              at(generative_logits, sample));
      current.add(weights(0, sample), at(on, sample), at(off, sample));
      posterior.add(weights(0, sample), conditional.on(), conditional.off());
    }
    at.store(logit_shifts, row,
             at(logit_shifts, row) + current.compute_logit_shift(posterior, rate));
  }

  MatrixView weights;
  MatrixView on;  // under q
  MatrixView off;
  MatrixView flip_scores;  // for the level below
  MatrixView generative_logits;
  float rate;
  MatrixView logit_shifts;
};

using ImportanceOperators =
    OperatorList<ReducePartialSums, SummarizeSamples, NormalizeImportanceWeights, CombineSamples,
                 RefineLogitShifts>;

}  // namespace fabia
