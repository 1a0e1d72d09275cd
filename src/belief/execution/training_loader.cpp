#include "belief/execution/training_loader.hpp"

#include <algorithm>

namespace fabia::belief {
namespace {

/// The size limit of an encoded copy of the dataset, and of the ring buffer.
constexpr std::int64_t kMaxEncodedBytes = 32 << 20;

/// The ring is small enough to stay in cache, and large enough to fill in parallel.
constexpr int kMaxSlotCount = 20;
constexpr std::int64_t kMaxRingRowCount = 4096;

int compute_slot_count(const ObservedLayer& observed, int batch_size) {
  const std::int64_t row_count =
      std::min(kMaxRingRowCount, kMaxEncodedBytes / (observed.get_encoded_row_bytes() + 1));
  return std::clamp<std::int64_t>(row_count / batch_size, 1, kMaxSlotCount);
}

}  // namespace

TrainingLoader::TrainingLoader(Backend& backend, const ObservedLayer& observed, int batch_size,
                               Estimator estimator, std::uint64_t seed)
    : backend_(backend),
      encoders_(backend, observed,
                {.slot_count = compute_slot_count(observed, batch_size),
                 .batch_size = batch_size,
                 .index_usage = IndexUsage::kForwardAndGradient,
                 .has_nvil_baseline = estimator == Estimator::kNvil}),
      seed_(seed),
      is_cached_(observed.get_blocks().size()) {}

void TrainingLoader::set_data(const Data& data, const ColumnStatistics& statistics,
                              std::int64_t first_step) {
  release_data();
  block_data_ = encoders_.observed.split_data(data);
  data_start_step_ = first_step;
  row_count_ = statistics.row_count;
  observed_fractions_ = statistics.get_observed_fractions();
  for (std::size_t index = 0; index < block_data_.size(); ++index) {
    BlockEncoder& encoder = *encoders_.encoders[index];
    const ColumnBlock& block = encoders_.observed.get_blocks()[index];
    encoder.set_statistics(backend_, block.slice_values(statistics.sums), row_count_);
    // The backend's shuffle counts positions from step 0.
    is_cached_[index] =
        first_step == 0 && encoder.cache_dataset(backend_, block_data_[index], kMaxEncodedBytes);
  }
}

void TrainingLoader::release_data() {
  for (const auto& encoder : encoders_.encoders) encoder->release_dataset();
  block_data_.clear();
}

std::int64_t TrainingLoader::load_batches(std::int64_t first_step, std::int64_t step_count) {
  if (std::count(is_cached_.begin(), is_cached_.end(), false) == 0) return step_count;
  const EncoderConfig& config = encoders_.config;
  const random::ShuffledIndexSequence sequence(seed_ + data_start_step_, block_data_[0].rows());
  const random::Key key = random::derive_key(seed_, random::RandomDomain::kInputProbabilities);
  const int first_slot = first_step % config.slot_count;
  const RowSelection selection{
      .first_slot = first_slot,
      .slot_count =
          static_cast<int>(std::min<std::int64_t>(step_count, config.slot_count - first_slot)),
      .get_row_index =
          [&](std::int64_t position) {
            return sequence.get_row_index((first_step - data_start_step_) * config.batch_size +
                                          position);
          },
      .get_sampling_key =
          [&](std::int64_t position) { return key + first_step * config.batch_size + position; }};
  for (std::size_t index = 0; index < block_data_.size(); ++index) {
    if (!is_cached_[index])
      encoders_.encoders[index]->encode_batch(backend_, block_data_[index], selection);
  }
  return selection.slot_count;
}

void TrainingLoader::describe_source(TrainingDescription& description) const {
  const PackedTables tables = encoders_.encoders.front()->get_tables();
  description.batch_size = encoders_.config.batch_size;
  description.data_row_count = row_count_;
  description.table = tables.values;
  description.missing_table = tables.missing_mask;
  description.seed = seed_;
  description.is_ring_buffer = !is_cached_.front();
}

void TrainingLoader::gather_batch(const TrainingDescription& description,
                                  const ObservedBatch& batch) const {
  batch.gather_inputs(backend_, [&](std::size_t block_index, const TableView& table) {
    return GatherBatch{.table = table,
                       .seed = seed_,
                       .optimizer_state = description.optimizer_state,
                       .batch = {},
                       .keys = nullptr,
                       .sample_count = description.sample_count,
                       .is_preshuffled = !is_cached_[block_index]};
  });
}

}  // namespace fabia::belief
