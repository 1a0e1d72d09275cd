// Ratings and graphs in the one validated form that every relational model reads.
#pragma once

#include <algorithm>
#include <vector>

#include "fabia/relational.hpp"
#include "relational/common/sparse_matrix.hpp"

namespace fabia::relational {

/// The maximum number of users, items or nodes.
inline constexpr int kMaxIdCount = 1 << 28;

/// The meaning of a pair that the data do not list.
enum class UnlistedPolicy {
  kUnobserved,  // as in ratings
  kZero,        // as in a graph, except for self-loops and missing pairs
};

/// Maps a model's scores to the scale of the input values. The default suits probabilities.
struct ValueScale {
  double to_prediction(double score) const {
    return std::clamp(offset + scale * score, min_value, max_value);
  }

  double offset = 0;
  double scale = 1;
  double min_value = 0;
  double max_value = 1;
};

/// The observed values of a matrix of users x items, or of nodes x nodes.
struct Interactions {
  /// Standardizes the values and applies a fixed shuffle, so that any contiguous range of the
  /// pairs is a random sample.
  static Interactions from_ratings(const Ratings& ratings);
  /// Drops self-loops, duplicate edges and edges that are also missing, and sorts the pairs.
  static Interactions from_graph(const Graph& graph, bool is_directed);

  /// Counts the pairs of distinct nodes of a graph, listed or not.
  double count_node_pairs() const {
    return 1.0 * row_count * (row_count - 1) / (is_symmetric ? 2 : 1);
  }
  /// Models keep one more row on each side, which represents the ids that training did not see.
  Pair get_shape_with_unseen() const { return {row_count + 1, column_count + 1}; }

  /// Returns the values, with a symmetric pair in both of its rows.
  SparseMatrix to_csr() const;
  /// As `to_csr`, with the unseen row and column, and without the last `held_out_count` pairs.
  SparseMatrix to_csr_with_unseen(std::size_t held_out_count = 0) const;
  /// As `to_csr`, with a 1 for each of `missing_pairs`.
  SparseMatrix missing_to_csr() const;

  int row_count;
  int column_count;
  /// Whether (i, j) and (j, i) are the same pair. It is then listed once, with i < j.
  bool is_symmetric;
  UnlistedPolicy unlisted_policy;
  std::vector<Pair> pairs = {};
  std::vector<float> values = {};
  /// Unlisted pairs that are unobserved although the policy is kZero.
  std::vector<Pair> missing_pairs = {};
  ValueScale value_scale = {};
};

}  // namespace fabia::relational
