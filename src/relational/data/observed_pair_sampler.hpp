// Batches for data whose unlisted pairs are unobserved, such as ratings.
#pragma once

#include <vector>

#include "relational/data/pair_sampler.hpp"

namespace fabia::relational {

/// Partitions the listed pairs, in order, into batches that are the same in every epoch.
class ObservedPairSampler final : public PairSampler {
 public:
  ObservedPairSampler(Backend& backend, const Interactions& interactions);

  std::span<const DevicePairBatch> sample_epoch() override {
    return std::span(batches_).subspan(held_out_batch_count_);
  }
  const PairBatch& get_last_batch() const override { return last_batch_; }
  int get_batches_per_epoch() const override {
    return static_cast<int>(batches_.size()) - held_out_batch_count_;
  }
  int get_max_batch_size() const override { return last_batch_.size(); }

  /// Excludes the first `batch_count` batches from later epochs, and no others. Returns the number
  /// of pairs that they contain.
  std::size_t hold_out_batches(int batch_count);

 private:
  std::vector<DevicePairBatch> batches_;
  PairBatch last_batch_;  // no batch is larger
  int held_out_batch_count_ = 0;
};

}  // namespace fabia::relational
