// Compares networks on the same rows and the same random numbers, with a few importance samples per
// row. The single-sample bound would reward units that only compensate for the errors of q.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "belief/network/network.hpp"
#include "belief/training/training_config.hpp"

namespace fabia::belief {

/// In nats per row.
struct ModelScore {
  double get_mean_log_likelihood() const;
  double get_penalized_mean() const { return get_mean_log_likelihood() - penalty; }

  std::vector<double> row_scores;
  double penalty = 0;
};

/// The paired difference `score` - `reference`.
struct ScoreDifference {
  ScoreDifference(const ModelScore& score, const ModelScore& reference);

  bool is_non_inferior() const { return mean - standard_error > -tolerance; }
  bool is_significant() const { return mean > get_margin(); }
  double get_margin() const { return std::max(2 * standard_error, tolerance); }

  double mean;
  double standard_error;
  double tolerance;  // a smaller difference is negligible, whatever its standard error
};

class ModelScorer {
 public:
  /// Validation documents are scored like `perplexity`: on a fifth of their tokens, given the rest.
  enum Role { kTraining, kValidation };

  /// Scores at most kMaxScoredRowCount random rows of `data`.
  ModelScorer(const Data& data, Role role, const TrainingConfig& config, const Device& device);

  std::int64_t get_row_count() const { return rows_.rows(); }
  ModelScore score_network(Backend& backend, const Network& network, double penalty) const;
  /// Returns the probabilities under q of a level's units, for a sample of the rows.
  Array compute_activations(const Network& network, int level) const;

 private:
  Data rows_;
  std::optional<Data> held_out_tokens_;
  ScoreOptions options_;
};

}  // namespace fabia::belief
