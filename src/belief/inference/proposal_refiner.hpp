// Fits the proposal q to individual rows, for importance sampling.
//
// A row's q is the recognition network with a shift added to each logit. Each round samples from
// it, estimates the posterior means of the units, and moves q towards them (after Hjelm et al.
// 2016). The estimate averages each unit's probability given all the others, not its samples.
#pragma once

#include <vector>

#include "belief/execution/flip_scorer.hpp"
#include "belief/execution/scoring_loader.hpp"

namespace fabia::belief {

class ProposalRefiner {
 public:
  static constexpr int kSamplesPerRound = 16;

  /// Returns a round count, possibly 0, that costs at most about as much as `sample_count` samples.
  static int compute_round_count(std::int64_t sample_count);

  /// Refines `row_count` rows at a time. `backend` and `network` must outlive the refiner.
  ProposalRefiner(Backend& backend, const Network& network, const Data& data, int row_count,
                  int round_count, std::uint64_t seed);

  void refine_rows(std::int64_t first_row);
  /// For each hidden level, the shifts of `row_count` rows from `offset` on among the refined rows.
  std::vector<MatrixView> get_logit_shifts(int offset, int row_count) const;

 private:
  Backend& backend_;
  NetworkDescription network_;
  int row_count_;
  int round_count_;
  ScoringLoader loader_;
  ForwardPass pass_;
  Matrix log_weights_;
  Matrix importance_weights_;
  // From level 1 upwards.
  std::vector<FlipScorer> flip_scorers_;
  std::vector<Matrix> logit_shifts_;
};

}  // namespace fabia::belief
