// The training loop of every pair network.
#pragma once

#include <cstdint>
#include <functional>

#include "relational/data/pair_sampler.hpp"
#include "relational/embedding/embedding_optimizer.hpp"

namespace fabia::relational {

struct EmbeddingTrainingConfig {
  /// Constant for the first half of the steps, then decays linearly to zero.
  double learning_rate;
  std::int64_t step_count;
  /// The number of passes over each result of `PairSampler::sample_epoch`.
  int epochs_per_sample;
  /// An evaluation follows those passes if the step count is a multiple of `evaluation_interval`
  /// and at least `first_evaluation_step`.
  std::int64_t evaluation_interval = 1;
  std::int64_t first_evaluation_step = 0;
  /// Whether the embeddings' prior variances are updated after evaluations. Requires a variational
  /// network.
  bool learns_priors;
  /// Returns the current multiplier of the log-likelihood in the bound.
  std::function<double()> get_likelihood_weight = [] { return 1.0; };
  /// Reports progress, and updates any parameters that the caller fits between steps.
  std::function<void(const EmbeddingOptimizer&)> evaluate;
};

PairNetwork fit_embeddings(Backend& backend, const PairNetworkConfig& network_config,
                           const EmbeddingTrainingConfig& training_config, PairSampler& sampler,
                           random::Key key);

}  // namespace fabia::relational
