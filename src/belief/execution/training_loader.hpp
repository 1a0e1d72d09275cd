// Supplies training batches, in a new random order in each epoch.
#pragma once

#include <cstdint>
#include <vector>

#include "belief/execution/observed_batch.hpp"
#include "belief/likelihood/column_statistics.hpp"

namespace fabia::belief {

/// A block whose encoder can cache the dataset is shuffled by the backend. For any other block,
/// the host encodes the next few batches into a ring buffer.
class TrainingLoader {
 public:
  /// `backend` must outlive the loader.
  TrainingLoader(Backend& backend, const ObservedLayer& observed, int batch_size,
                 Estimator estimator, std::uint64_t seed);

  /// Takes the batches from `first_step` on from `data`. `statistics` covers all rows so far.
  void set_data(const Data& data, const ColumnStatistics& statistics, std::int64_t first_step = 0);
  void release_data();

  /// The n of gFIC and of the weight prior.
  std::int64_t get_row_count() const { return row_count_; }
  const std::vector<float>& get_observed_fractions() const { return observed_fractions_; }
  const BlockEncoders& get_encoders() const { return encoders_; }

  /// Loads at most `step_count` batches starting at `first_step`. Returns the number loaded.
  std::int64_t load_batches(std::int64_t first_step, std::int64_t step_count);
  /// Sets the batch source of `description`. Call it after `load_batches`.
  void describe_source(TrainingDescription& description) const;
  /// Enqueues the gathering of the current step's rows and keys into `batch`.
  void gather_batch(const TrainingDescription& description, const ObservedBatch& batch) const;

 private:
  Backend& backend_;
  BlockEncoders encoders_;
  std::uint64_t seed_;
  std::vector<Data> block_data_;
  std::vector<bool> is_cached_;  // for each block
  std::int64_t data_start_step_ = 0;
  std::int64_t row_count_ = 1;
  std::vector<float> observed_fractions_;
};

}  // namespace fabia::belief
