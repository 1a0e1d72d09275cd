#include "relational/data/negative_sampler.hpp"

#include <algorithm>

#include "core/random.hpp"

namespace fabia::relational {
namespace {

constexpr int kMinNegativesPerBatch = 50'000;
constexpr int kNegativesPerEdge = 2;
constexpr int kMaxSingleBatchPairCount = 100'000;
constexpr int kLargeGraphBatchCount = 4;

}  // namespace

NegativeSampler::NegativeSampler(Backend& backend, const Interactions& graph, random::Key key)
    : backend_(backend),
      graph_(graph),
      key_(key),
      edges_(graph.to_csr()),
      missing_pairs_(graph.missing_to_csr()) {
  const double listed_count = graph.pairs.size() + graph.missing_pairs.size();
  const bool enumerates_negatives =
      graph.count_node_pairs() <=
      std::max<double>(kMinNegativesPerBatch, (1 + kNegativesPerEdge) * listed_count);
  std::vector<int> marks(graph.column_count, -1);
  for (int node = 0; node < graph.row_count; ++node) {
    const int first_column = graph.is_symmetric ? node + 1 : 0;
    for (const auto [other, value] : edges_[node]) {
      if (other >= first_column) fixed_pairs_.push_back({{node, other}, value});
    }
    if (!enumerates_negatives) continue;
    mark_excluded_nodes(node, marks);
    for (int other = first_column; other < graph.column_count; ++other) {
      if (marks[other] != node) fixed_pairs_.push_back({{node, other}, 0});
    }
  }
  const int fixed_count = static_cast<int>(fixed_pairs_.size());
  host_batches_.resize(fixed_count > kMaxSingleBatchPairCount ? kLargeGraphBatchCount : 1);
  if (!enumerates_negatives) {
    negatives_per_batch_ =
        std::max(kMinNegativesPerBatch, kNegativesPerEdge * fixed_count / get_batches_per_epoch());
  }
}

void NegativeSampler::mark_excluded_nodes(int node, std::vector<int>& marks) const {
  marks[node] = node;
  for (const SparseMatrix* const matrix : {&edges_, &missing_pairs_}) {
    for (const SparseEntry& entry : (*matrix)[node]) marks[entry.index] = node;
  }
}

void NegativeSampler::fill_batch(int batch_index) {
  const int batch_count = get_batches_per_epoch(), node_count = graph_.row_count;
  PairBatch& batch = host_batches_[batch_index];
  batch.clear();
  for (std::size_t i = batch_index; i < fixed_pairs_.size(); i += batch_count)
    batch.add_pair(fixed_pairs_[i].pair, fixed_pairs_[i].value, batch_count);

  // Left nodes are sampled systematically and right nodes uniformly. A sample that is not a
  // non-edge is rejected and not replaced.
  random::Key counter = random::derive_key(key_, batch_index);
  const auto sample_uint32 = [&] { return random::mix(counter += 0x9e3779b97f4a7c15) >> 32; };
  const double samples_per_node = 1.0 * negatives_per_batch_ / node_count;
  const double weight = graph_.count_node_pairs() / (negatives_per_batch_ * (1 - 1.0 / node_count));
  const double offset = sample_uint32() * 0x1p-32;
  // Left nodes come in ascending order, so marking each one's neighbors is faster than searching.
  std::vector<int> marks(node_count, -1);
  for (int i = 0; i < negatives_per_batch_; ++i) {
    const Pair pair{std::min(node_count - 1, static_cast<int>((i + offset) / samples_per_node)),
                    static_cast<int>(sample_uint32() * node_count >> 32)};
    if (marks[pair.left] != pair.left) mark_excluded_nodes(pair.left, marks);
    if (marks[pair.right] != pair.left) batch.add_pair(pair, 0, weight);
  }
  batch.index_pairs(graph_.get_shape_with_unseen());
}

std::span<const DevicePairBatch> NegativeSampler::sample_epoch() {
  if (negatives_per_batch_ == 0 && !batches_.empty()) return batches_;
  key_ = random::mix(key_ + 1);
  batches_.clear();
  backend_.run_host_tasks(get_batches_per_epoch(), Backend::kUnboundedCycles,
                          [&](int batch_index) { fill_batch(batch_index); });
  for (const PairBatch& batch : host_batches_) batches_.emplace_back(backend_, batch);
  return batches_;
}

}  // namespace fabia::relational
