// Operators on word counts, and mean-field inference. See operators.hpp for conventions.
#pragma once

#include "backend/operators/operator_list.hpp"
#include "core/counts.hpp"
#include "core/views.hpp"
#include "core/weight_prior.hpp"

namespace fabia {

/// logits = scaled counts @ weights + bias, in time proportional to the number of nonzero counts.
struct MultiplyCounts {
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {counts, weights, bias}, .writes = {logits}};
  }

  CountsView counts;
  MatrixView weights;
  MatrixView bias;
  MatrixView logits;
};

/// One Adam update of the bias, and of the weights of the words in the batch. Their gradient is
/// scaled counts.T @ logit_gradients - prior.compute_penalty_gradient(weights).
struct UpdateFromCounts {
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {counts, logit_gradients, optimizer_state}, .writes = {weights, bias}};
  }

  CountsView counts;
  MatrixView logit_gradients;
  WeightPrior prior;
  const SparseAdamDecay* decays;  // indexed by word
  const OptimizerState* optimizer_state;
  ParameterView weights;
  ParameterView bias;
};

/// Softmax over the vocabulary, and log p of the tokens. If `logits` has n times as many rows as
/// `counts`, each document is scored against n consecutive rows. `logits` is clobbered if
/// `probabilities` or `residual` is requested, and one of them may alias it.
struct ScoreCounts {
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {counts}, .writes = {logits, probabilities, residual, log_prob}};
  }

  CountsView counts;
  MatrixView logits;
  MatrixView probabilities = {};
  MatrixView residual = {};  // counts - length * probabilities
  MatrixView log_prob = {};
  float smoothing = 0;  // added to every count in the residual
};

/// As `ComputeBernoulliFlipScores`, for the tokens of a document.
struct ComputeMultinomialFlipScores {
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {counts, probabilities, weights, units.words}, .writes = {workspace, scores}};
  }

  CountsView counts;
  MatrixView probabilities;  // of the words, given `units`
  MatrixView weights;
  BitsView units;
  void* workspace;  // `Backend::get_flip_workspace_bytes` bytes, initially zero
  MatrixView scores;
};

/// One mean-field update of each document's units: a damped Newton step on their logits.
struct UpdateMeanField {
  static constexpr auto kCategory = OperatorCategory::kElementwise;
  FABIA_METHOD MatrixView get_shape() const { return means; }
  FABIA_METHOD double estimate_cycles() const { return 30; }
  FABIA_METHOD MemoryAccess get_access() const {
    return {.reads = {counts, gradient, prior, variances}, .writes = {logits, means}};
  }

  template <class ColumnAccessor>
  FABIA_METHOD void apply(int row, ColumnAccessor at) const {
    using Real = typename ColumnAccessor::Real;
    const Real mean = at(means, row);
    const Real curvature = counts.get_batch().lengths[row] * at(variances, 0);
    // Half of the log normalizer's second-order term gives better predictions than the full term.
    const Real target = at(prior, row) + at(gradient, row) - 0.5f * curvature * (0.5f - mean);
    const Real step = 0.6f * (target - at(logits, row)) / (1.0f + curvature * mean * (1.0f - mean));
    at(logits, row) += math::copy_sign(math::clamp_abs(step, 1), step);
    at(means, row) = math::Bernoulli<Real>(at(logits, row)).on();
  }

  CountsView counts;
  MatrixView gradient;   // of the tokens' log p with respect to `means`
  MatrixView prior;      // logits
  MatrixView variances;  // of each unit's weights, over the tokens of the corpus
  MatrixView logits;
  MatrixView means;
};

using CountOperators = OperatorList<MultiplyCounts, UpdateFromCounts, ScoreCounts,
                                    ComputeMultinomialFlipScores, UpdateMeanField>;

}  // namespace fabia
