// The pairs of one training step, in host memory and in backend memory.
#pragma once

#include <vector>

#include "backend/storage.hpp"
#include "core/csr_matrix.hpp"
#include "fabia/relational.hpp"

namespace fabia::relational {

/// The weights make the batch's log-likelihood an unbiased estimate of that of all the data.
struct PairBatch {
  /// The left or the right side of the pairs.
  struct Endpoint {
    std::vector<int> indices;                // each pair's embedding row
    CsrMatrix<IncidentPair> incident_pairs;  // each embedding row's pairs
  };

  void add_pair(Pair pair, double value, double weight) {
    left.indices.push_back(pair.left);
    right.indices.push_back(pair.right);
    values.push_back(static_cast<float>(value));
    weights.push_back(static_cast<float>(weight));
  }
  Pair get_pair(int index) const { return {left.indices[index], right.indices[index]}; }
  int size() const { return static_cast<int>(values.size()); }
  void clear();
  /// Fills `incident_pairs`, given the row counts of the two embedding tables.
  void index_pairs(Pair row_counts);

  Endpoint left, right;
  std::vector<float> values, weights;
};

struct DevicePairBatch {
  struct Endpoint {
    Endpoint(Backend& backend, const PairBatch::Endpoint& endpoint);

    Buffer<int> indices;
    Buffer<std::int64_t> row_offsets;
    Buffer<IncidentPair> incident_pairs;
  };

  /// `batch.index_pairs` must have been called.
  DevicePairBatch(Backend& backend, const PairBatch& batch);

  int size() const { return static_cast<int>(values.size()); }

  Endpoint left, right;
  Buffer<float> values, weights;
};

}  // namespace fabia::relational
