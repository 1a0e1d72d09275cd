// Batches for graphs, whose unlisted pairs are zeros. The cost is linear in the number of edges.
#pragma once

#include <vector>

#include "relational/data/pair_sampler.hpp"

namespace fabia::relational {

/// Gives each batch a fixed subset of the edges and a new sample of the non-edges. For a small or
/// dense graph it enumerates all non-edges instead.
class NegativeSampler final : public PairSampler {
 public:
  /// `backend` and `graph` must outlive the sampler.
  NegativeSampler(Backend& backend, const Interactions& graph, random::Key key);

  std::span<const DevicePairBatch> sample_epoch() override;
  const PairBatch& get_last_batch() const override { return host_batches_.back(); }
  int get_batches_per_epoch() const override { return static_cast<int>(host_batches_.size()); }
  int get_max_batch_size() const override {
    return ceil_div(static_cast<int>(fixed_pairs_.size()), get_batches_per_epoch()) +
           negatives_per_batch_;
  }

 private:
  struct ValuedPair {
    Pair pair;
    float value;
  };

  /// Sets `marks[other] = node` for each `other` such that (node, other) is not a non-edge.
  void mark_excluded_nodes(int node, std::vector<int>& marks) const;
  void fill_batch(int batch_index);

  Backend& backend_;
  const Interactions& graph_;
  random::Key key_;
  SparseMatrix edges_;
  SparseMatrix missing_pairs_;
  std::vector<ValuedPair> fixed_pairs_;  // those in every epoch
  int negatives_per_batch_ = 0;          // zero if the non-edges are among the fixed pairs
  std::vector<PairBatch> host_batches_;
  std::vector<DevicePairBatch> batches_;
};

}  // namespace fabia::relational
