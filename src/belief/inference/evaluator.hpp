// Per-row scores, activations and predictions of a network.
#pragma once

#include <cstdint>
#include <vector>

#include "belief/inference/scoring_batch_iterator.hpp"

namespace fabia::belief {

class Evaluator {
 public:
  /// `network` must outlive the evaluator.
  Evaluator(const Network& network, const ScoreOptions& options,
            RandomKeyPolicy key_policy = RandomKeyPolicy::kContent)
      : network_(network), options_(options), key_policy_(key_policy) {}

  std::vector<double> compute_elbo(const Data& data, std::int64_t sample_count) const;
  std::vector<double> compute_importance_estimate(const Data& data,
                                                  std::int64_t sample_count) const;
  /// Exact for a small network, and otherwise the importance estimate.
  std::vector<double> compute_log_likelihood(const Data& data, std::int64_t sample_count) const;
  /// See `Model::transform`.
  Array compute_activations(const Data& data, int level, std::int64_t sample_count) const;
  /// See `Model::predict`.
  Array predict_values(const Data& data, int sample_count) const;

 private:
  ScoringRequest make_importance_request(std::int64_t sample_count) const;
  /// Enumerates the states of a small network, and otherwise samples them.
  ScoringRequest make_posterior_request(std::int64_t sample_count) const;

  const Network& network_;
  ScoreOptions options_;
  RandomKeyPolicy key_policy_;
};

}  // namespace fabia::belief
