// Scoring by dot products, for linear factorizations and blockmodels.
#pragma once

#include <span>

#include "fabia/relational.hpp"
#include "relational/embedding/pair_scores.hpp"

namespace fabia::relational {

/// The mean score of (i, j) is left[i] . right[j]. Its second moment, if the model has one, is
/// left_moments[i] . right_moments[j].
struct BilinearScorer {
  Pair get_row_counts() const {
    return {static_cast<int>(left.rows), static_cast<int>(right.rows)};
  }
  bool has_moments() const {
    return left_moments.rows == left.rows && right_moments.rows == right.rows;
  }
  /// `with_variances` requires `has_moments()`.
  PairScores score_pairs(std::span<const Pair> pairs, bool with_variances = false) const;

  Array left;
  Array right;
  Array left_moments = {};
  Array right_moments = {};
};

}  // namespace fabia::relational
