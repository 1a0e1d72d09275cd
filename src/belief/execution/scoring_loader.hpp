// Supplies scoring batches: consecutive rows, which are read on demand.
#pragma once

#include <vector>

#include "belief/execution/observed_batch.hpp"

namespace fabia::belief {

/// What the random keys of a row depend on.
enum class RandomKeyPolicy { kContent, kContentAndRowIndex, kNone };

class ScoringLoader {
 public:
  struct Options {
    int copy_count = 1;  // consecutive copies of each row in the batch
    RandomKeyPolicy key_policy = RandomKeyPolicy::kContent;
    /// Whether q receives a probability unchanged instead of a sample. The batch then cannot be
    /// scored.
    bool retains_probabilities = false;
  };

  /// Batches have `row_count` distinct rows. `backend` and `network` must outlive the loader.
  ScoringLoader(Backend& backend, const Network& network, const Data& data, int row_count,
                int sample_count, std::uint64_t seed, Options options);

  /// Encodes the rows from `first_row` on. The batch is padded with copies of the last row.
  void load_batch(std::int64_t first_row);
  /// Enqueues the gathering of the loaded rows, with keys for the samples from `first_sample` on.
  void gather_batch(std::int64_t first_sample) const;

  ObservedBatch& get_batch() { return batch_; }

 private:
  Backend& backend_;
  std::vector<Data> block_data_;
  int sample_count_;
  std::uint64_t seed_;
  Options options_;
  BlockEncoders encoders_;
  ObservedBatch batch_;
  std::int64_t first_row_ = 0;
};

}  // namespace fabia::belief
