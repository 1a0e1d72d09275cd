#include "relational/data/pair_batch.hpp"

namespace fabia::relational {

void PairBatch::clear() {
  left.indices.clear();
  right.indices.clear();
  values.clear();
  weights.clear();
}

void PairBatch::index_pairs(Pair row_counts) {
  const auto index_endpoint = [&](Endpoint& endpoint, int row_count, const Endpoint& other) {
    endpoint.incident_pairs = CsrMatrix<IncidentPair>(
        row_count, size(), size(), [&](auto i) { return endpoint.indices[i]; },
        [&](auto i) { return IncidentPair{static_cast<int>(i), other.indices[i]}; });
  };
  index_endpoint(left, row_counts.left, right);
  index_endpoint(right, row_counts.right, left);
}

DevicePairBatch::Endpoint::Endpoint(Backend& backend, const PairBatch::Endpoint& endpoint)
    : indices(backend, endpoint.indices),
      row_offsets(backend, endpoint.incident_pairs.row_offsets),
      incident_pairs(backend, endpoint.incident_pairs.entries) {}

DevicePairBatch::DevicePairBatch(Backend& backend, const PairBatch& batch)
    : left(backend, batch.left),
      right(backend, batch.right),
      values(backend, batch.values),
      weights(backend, batch.weights) {}

}  // namespace fabia::relational
