// The immutable state behind a PairModel.
#pragma once

#include <string>

#include "relational/api/model_kinds.hpp"
#include "relational/data/interactions.hpp"
#include "relational/embedding/pair_scorer.hpp"

namespace fabia::relational {

struct ModelState {
  /// Includes the last row of each side, which represents unseen ids.
  Pair get_row_counts() const {
    return std::visit([](const auto& alternative) { return alternative.get_row_counts(); }, scorer);
  }
  const ModelKindTraits& get_traits() const { return get_kind_traits(kind); }

  PairModel::Kind kind;
  PairScorer scorer;
  int size;  // the rank, or the block count
  std::string summary;
  ValueScale value_scale = {};
  double noise_variance = 0;        // of a standardized rating about its score
  CsrMatrix<int> rated_items = {};  // of each user; empty for a graph
  Array responsibilities = {};
  std::string notes = {};
};

inline CsrMatrix<int> list_rated_items(const Interactions& ratings) {
  const auto [user_count, item_count] = ratings.get_shape_with_unseen();
  return CsrMatrix<int>(
      user_count, item_count, ratings.pairs.size(), [&](auto i) { return ratings.pairs[i].left; },
      [&](auto i) { return ratings.pairs[i].right; });
}

}  // namespace fabia::relational
