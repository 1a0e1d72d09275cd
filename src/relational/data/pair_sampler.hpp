// The source of the pairs that an embedding model is trained on.
#pragma once

#include <memory>
#include <span>

#include "relational/data/interactions.hpp"
#include "relational/data/pair_batch.hpp"

namespace fabia::relational {

class PairSampler {
 public:
  virtual ~PairSampler() = default;

  /// Returns the batches of one epoch, which are valid until the next call.
  virtual std::span<const DevicePairBatch> sample_epoch() = 0;
  /// Returns the host copy of the last batch of the latest epoch.
  virtual const PairBatch& get_last_batch() const = 0;
  virtual int get_batches_per_epoch() const = 0;
  virtual int get_max_batch_size() const = 0;
};

/// Creates the sampler for `interactions.unlisted_policy`. Both references must outlive it.
std::unique_ptr<PairSampler> create_pair_sampler(Backend& backend, const Interactions& interactions,
                                                 random::Key key);

}  // namespace fabia::relational
