#include "relational/embedding/bilinear_scorer.hpp"

#include <numeric>

namespace fabia::relational {
namespace {

double compute_dot_product(const Array& left, const Array& right, Pair pair) {
  const float* const left_row = left.values.data() + pair.left * left.columns;
  return std::transform_reduce(left_row, left_row + left.columns,
                               right.values.data() + pair.right * right.columns, 0.0);
}

}  // namespace

PairScores BilinearScorer::score_pairs(std::span<const Pair> pairs, bool with_variances) const {
  PairScores scores;
  for (const Pair pair : pairs) {
    const double mean = scores.means.emplace_back(compute_dot_product(left, right, pair));
    if (!with_variances) continue;
    scores.variances.push_back(compute_dot_product(left_moments, right_moments, pair) -
                               mean * mean);
  }
  return scores;
}

}  // namespace fabia::relational
