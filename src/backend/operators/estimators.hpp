// Operators of the gradient estimators and of gFIC shrinkage. See operators.hpp for conventions.
#pragma once

#include "backend/operators/layers.hpp"
#include "backend/operators/operator_list.hpp"
#include "core/counts.hpp"
#include "core/estimators.hpp"
#include "core/optimizer_state.hpp"
#include "core/views.hpp"

namespace fabia {

/// M / 2n of the gFIC penalty for one sample, where n counts the distinct rows up to `step`.
FABIA_INLINE float compute_shrinkage_strength(float weights_per_unit, int sample_count,
                                              std::int64_t step, int batch_size,
                                              std::int64_t data_row_count) {
  return weights_per_unit /
         (2.0 * sample_count * math::min((step + 1) * batch_size, data_row_count));
}

/// The score-function gradient of one recognition logit.
template <class Real>
FABIA_INLINE Real compute_nvil_gradient(float signal, Real residual, Real on, Real off,
                                        Real penalty_gradient, float penalty_scale = 1) {
  return signal * residual - on * off * penalty_gradient * penalty_scale;
}

/// The local-expectation gradient of one recognition logit. `gain` is the change in log p - log q
/// when the unit goes from 0 to 1.
template <class Real>
FABIA_INLINE Real compute_local_gradient(Real on, Real off, Real gain, Real penalty_gradient) {
  return on * off * (gain - penalty_gradient);
}

/// Adds each unit's mean probabilities over the batch to `activation_sums`, and computes the
/// gradient of the gFIC penalty.
struct ComputeShrinkage {
  FABIA_METHOD float get_strength() const {
    return compute_shrinkage_strength(weights_per_unit, sample_count, optimizer_state->step,
                                      on.row_count / sample_count, data_row_count);
  }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {on, off, optimizer_state}, .writes = {activation_sums, penalty_gradient}};
  }

  MatrixView on;
  MatrixView off;
  const OptimizerState* optimizer_state;
  std::int64_t data_row_count;
  float weights_per_unit;      // M in the gFIC penalty; zero disables the penalty
  MatrixView activation_sums;  // two rows: on, off
  MatrixView penalty_gradient;
  int sample_count = 1;  // per data row; the row's penalty is divided among its samples
};

/// hidden = tanh(affine), prediction = hidden @ readout.
struct PredictBaseline {
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {affine, readout}, .writes = {hidden, prediction}};
  }

  Affine affine;
  MatrixView readout;
  MatrixView hidden;
  MatrixView prediction;  // partial sums
};

/// signals = terms - prediction, then centered and scaled by `statistics` unless that is null.
struct ComputeLearningSignals {
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {terms, prediction, counts}, .writes = {statistics, signals}};
  }

  MatrixView terms;       // partial sums
  MatrixView prediction;  // partial sums
  SignalStatistics* statistics;
  MatrixView signals;
  CountsView counts = {};  // if given, each document's unigram log p is subtracted too
};

/// The baseline's backward pass: its hidden layer's gradients, and an Adam update of `readout`.
struct TrainBaseline {
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {signals, hidden, optimizer_state}, .writes = {readout, logit_gradients}};
  }

  MatrixView signals;
  MatrixView hidden;
  const OptimizerState* optimizer_state;
  ParameterView readout;
  MatrixView logit_gradients;
};

/// The score-function estimate of the recognition logits' gradients.
struct ComputeNvilGradient {
  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const { return logit_gradients; }
  FABIA_METHOD double estimate_cycles() const { return 6; }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {signals, recognition, penalty_gradient, statistics},
            .writes = {logit_gradients}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int row, ColumnAccessor at) const {
    const float penalty_scale = statistics ? statistics->get_scale() : 1.0f;
    at.store(logit_gradients, row,
             compute_nvil_gradient(signals(0, row), at(recognition.residual, row),
                                   at(recognition.on, row), at(recognition.off, row),
                                   at(penalty_gradient, 0), penalty_scale));
  }

  MatrixView signals;
  Activations recognition;
  MatrixView penalty_gradient;
  MatrixView logit_gradients;
  const SignalStatistics* statistics = nullptr;  // if given, the penalty is scaled like `signals`
};

/// The local-expectation estimate of the recognition logits' gradients.
struct ComputeLocalGradient {
  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const { return logit_gradients; }
  FABIA_METHOD double estimate_cycles() const { return 6; }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {lower_flip_scores, upper_flip_scores, generative_logits, recognition,
                      penalty_gradient},
            .writes = {logit_gradients}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int row, ColumnAccessor at) const {
    auto gain =
        at(lower_flip_scores, row) + at(generative_logits, row) - at(recognition.logits, row);
    if (upper_flip_scores) gain -= at(upper_flip_scores, row);
    at.store(logit_gradients, row,
             compute_local_gradient(at(recognition.on, row), at(recognition.off, row), gain,
                                    at(penalty_gradient, 0)));
  }

  MatrixView lower_flip_scores;
  MatrixView upper_flip_scores;  // empty for the top level
  MatrixView generative_logits;
  Activations recognition;
  MatrixView penalty_gradient;
  MatrixView logit_gradients;
};

/// Adds the batch's bounds to `optimizer_state->bound_sum`, and increments the step.
struct FinishStep {
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {bound}, .writes = {optimizer_state}};
  }

  MatrixView bound;  // partial sums
  OptimizerState* optimizer_state;
};

using EstimatorOperators =
    OperatorList<ComputeShrinkage, PredictBaseline, ComputeLearningSignals, TrainBaseline,
                 ComputeNvilGradient, ComputeLocalGradient, FinishStep>;

}  // namespace fabia
