// Encodes binary cells as two bit planes: the ones, and the missing mask.
#pragma once

#include <optional>
#include <span>

#include "belief/likelihood/block_batch.hpp"
#include "fabia/group.hpp"

namespace fabia::belief {

class BitEncoder : public BlockEncoder {
 public:
  /// `groups` must outlive the encoder.
  BitEncoder(const EncoderConfig& config, int column_count, std::span<const Group> groups)
      : config_(config), column_count_(column_count), groups_(groups) {}

  void set_statistics(Backend& backend, std::span<const ColumnSums> sums,
                      std::int64_t row_count) override;
  bool cache_dataset(Backend& backend, const Data& data, double max_bytes) override;
  void release_dataset() override;
  void encode_batch(Backend& backend, const Data& data, const RowSelection& selection) override;
  PackedTables get_tables() const override;

  const EncoderConfig& get_config() const { return config_; }
  int get_column_count() const { return column_count_; }
  std::span<const Group> get_groups() const { return groups_; }
  /// The probabilities that the last `encode_batch` retained, or an empty view.
  const MatrixView& get_probabilities() const { return probabilities_; }

 private:
  struct BitPlaneBuffer {
    std::optional<BitTable> host_dataset;
    std::optional<DeviceDataset> cached_dataset;
    Buffer<std::uint16_t> ring;
  };

  int get_words_per_row() const { return ceil_div(column_count_, kPanelWidth); }
  std::int64_t get_ring_row_count() const {
    return std::int64_t{config_.slot_count} * config_.batch_size;
  }
  TableView get_table(const BitPlaneBuffer& plane) const;

  EncoderConfig config_;
  int column_count_;
  std::span<const Group> groups_;
  bool dataset_has_missing_ = false;  // stays set, so that a stream does not switch operators
  bool dataset_has_probabilities_ = false;
  bool uses_missing_mask_ = false;
  BitPlaneBuffer ones_;
  BitPlaneBuffer missing_mask_;
  Matrix probabilities_;
};

}  // namespace fabia::belief
