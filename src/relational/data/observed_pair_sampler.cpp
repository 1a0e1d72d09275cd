#include "relational/data/observed_pair_sampler.hpp"

#include <algorithm>

namespace fabia::relational {

ObservedPairSampler::ObservedPairSampler(Backend& backend, const Interactions& interactions) {
  constexpr std::size_t kMaxBatchCount = 10;
  const std::size_t pair_count = interactions.pairs.size();
  const std::size_t batch_count = std::min(kMaxBatchCount, pair_count);
  for (std::size_t batch = 0; batch < batch_count; ++batch) {
    last_batch_.clear();
    const std::size_t end = (batch + 1) * pair_count / batch_count;
    for (std::size_t i = batch * pair_count / batch_count; i < end; ++i)
      last_batch_.add_pair(interactions.pairs[i], interactions.values[i], batch_count);
    last_batch_.index_pairs(interactions.get_shape_with_unseen());
    batches_.emplace_back(backend, last_batch_);
  }
}

std::size_t ObservedPairSampler::hold_out_batches(int batch_count) {
  held_out_batch_count_ = batch_count;
  std::size_t pair_count = 0;
  for (const DevicePairBatch& batch : std::span(batches_).first(batch_count))
    pair_count += batch.size();
  return pair_count;
}

}  // namespace fabia::relational
