#include "belief/likelihood/bit_encoder.hpp"

#include <algorithm>
#include <mutex>

#include "belief/likelihood/observation_model.hpp"
#include "core/row_packer.hpp"

namespace fabia::belief {
namespace {

constexpr std::int64_t kRowsPerPackingTask = 64;

/// The outputs of `pack_rows` that are allocated only if some row needs them.
struct OptionalPlanes {
  std::optional<BitTable> missing_mask;
  std::optional<Array> probabilities;
};

/// Packs the first `row_count` rows of `selection` into `ones`, in parallel.
OptionalPlanes pack_rows(Backend& backend, const Data& data, std::span<const Group> groups,
                         const RowSelection& selection, std::int64_t row_count,
                         std::uint16_t* ones) {
  const int words_per_row = ceil_div(data.columns(), kPanelWidth);
  const double cycles_per_row =
      data.bits() && groups.empty() ? 30 + words_per_row : 500 + 2.0 * data.columns();
  OptionalPlanes planes;
  std::once_flag mask_flag, probabilities_flag;
  const auto pack_task = [&](std::int64_t task) {
    RowPacker packer(data, groups);
    const std::int64_t end = std::min(row_count, (task + 1) * kRowsPerPackingTask);
    for (std::int64_t position = task * kRowsPerPackingTask; position < end; ++position) {
      packer.read_row(selection.get_row_index(position));
      if (packer.has_probabilities() && selection.get_sampling_key)
        packer.sample_binary_values(selection.get_sampling_key(position));
      packer.write_ones(ones + position * words_per_row);
      if (!packer.has_missing() && !packer.has_probabilities()) continue;
      std::call_once(mask_flag, [&] { planes.missing_mask.emplace(row_count, data.columns()); });
      packer.write_missing_mask(planes.missing_mask->words(position));
      if (!packer.has_probabilities()) continue;
      std::call_once(probabilities_flag,
                     [&] { planes.probabilities.emplace(row_count, data.columns()); });
      packer.write_probabilities(&(*planes.probabilities)(position, 0));
    }
  };
  backend.run_host_tasks(ceil_div(row_count, kRowsPerPackingTask), row_count * cycles_per_row,
                         pack_task);
  return planes;
}

}  // namespace

void BitEncoder::set_statistics(Backend&, std::span<const ColumnSums> sums, std::int64_t) {
  dataset_has_missing_ |= std::ranges::any_of(sums, std::identity(), &ColumnSums::missing_count);
  dataset_has_probabilities_ =
      std::ranges::any_of(sums, std::identity(), &ColumnSums::probability_sum);
}

bool BitEncoder::cache_dataset(Backend& backend, const Data& data, double max_bytes) {
  if (data.bits()) {
    ones_.cached_dataset.emplace(backend, *data.bits());
    return true;
  }
  // Probabilities are sampled again in each epoch.
  if (dataset_has_probabilities_ || 2.0 * data.rows() * get_words_per_row() > max_bytes)
    return false;
  BitTable& ones = ones_.host_dataset.emplace(data.rows(), data.columns());
  missing_mask_.host_dataset = pack_rows(backend, data, groups_, {.get_row_index = std::identity()},
                                         data.rows(), ones.words(0))
                                   .missing_mask;
  ones_.cached_dataset.emplace(backend, ones);
  uses_missing_mask_ = missing_mask_.host_dataset.has_value();
  if (uses_missing_mask_)
    missing_mask_.cached_dataset.emplace(backend, *missing_mask_.host_dataset);
  return true;
}

void BitEncoder::release_dataset() {
  for (BitPlaneBuffer* plane : {&ones_, &missing_mask_}) {
    plane->cached_dataset.reset();
    plane->host_dataset.reset();
  }
}

void BitEncoder::encode_batch(Backend& backend, const Data& data, const RowSelection& selection) {
  const std::size_t ring_size = get_ring_row_count() * get_words_per_row();
  const std::int64_t row_count = std::int64_t{selection.slot_count} * config_.batch_size;
  const std::int64_t offset =
      std::int64_t{selection.first_slot} * config_.batch_size * get_words_per_row();
  if (!ones_.ring.data()) ones_.ring = Buffer<std::uint16_t>(backend, ring_size);
  OptionalPlanes planes;
  ones_.ring.fill(backend, [&](std::uint16_t* ones) {
    planes = pack_rows(backend, data, groups_, selection, row_count, ones + offset);
  });

  probabilities_ = planes.probabilities ? Matrix(backend, *planes.probabilities) : Matrix();
  uses_missing_mask_ = dataset_has_missing_ || planes.missing_mask;
  if (!uses_missing_mask_) return;
  if (!planes.missing_mask) planes.missing_mask.emplace(row_count, column_count_);
  if (!missing_mask_.ring.data()) missing_mask_.ring = Buffer<std::uint16_t>(backend, ring_size);
  backend.copy(missing_mask_.ring.data() + offset, planes.missing_mask->words(0),
               row_count * get_words_per_row() * sizeof(std::uint16_t));
}

PackedTables BitEncoder::get_tables() const {
  return {get_table(ones_), uses_missing_mask_ ? get_table(missing_mask_) : TableView()};
}

TableView BitEncoder::get_table(const BitPlaneBuffer& plane) const {
  if (plane.cached_dataset) return *plane.cached_dataset;
  return {plane.ring.data(), get_ring_row_count(), get_words_per_row()};
}

}  // namespace fabia::belief
