#include "belief/likelihood/observed_layer.hpp"

#include <algorithm>
#include <numeric>

#include "core/validation.hpp"

namespace fabia::belief {
namespace {

/// Concatenates the vectors `compute(block)`.
template <class Function>
auto concatenate_blocks(const std::vector<ColumnBlock>& blocks, Function compute) {
  decltype(compute(blocks.front())) result;
  for (const ColumnBlock& block : blocks) {
    const auto values = compute(block);
    result.insert(result.end(), values.begin(), values.end());
  }
  return result;
}

std::vector<Group> offset_groups(std::vector<Group> groups, int first_column) {
  for (Group& group : groups) group.first += first_column;
  return groups;
}

}  // namespace

Data ColumnBlock::slice_data(const Data& data) const {
  if (column_count == data.columns()) return data;
  const int first = first_column, end = first_column + column_count;
  const auto read_slice = [data, first, end](std::int64_t row, std::vector<Entry>& entries) {
    data.read(row, entries);
    std::erase_if(entries,
                  [&](Entry entry) { return entry.column < first || entry.column >= end; });
    for (Entry& entry : entries) entry.column -= first;
  };
  return Data(data.rows(), column_count, read_slice,
              {.name = concat(data.options().name, "[:, ", first, ":", end, "]")});
}

ObservedLayer::ObservedLayer(std::vector<ColumnBlock> blocks) : blocks_(std::move(blocks)) {
  int next_column = 0;
  for (const ColumnBlock& block : blocks_) {
    require(block.first_column == next_column && next_column % kPanelWidth == 0,
            "column blocks must be contiguous and start at multiples of ", kPanelWidth,
            ", but one starts at column ", block.first_column, " after ", next_column, " columns");
    next_column += block.column_count;
  }
}

std::vector<Group> ObservedLayer::get_categorical_groups() const {
  return concatenate_blocks(blocks_, [](const ColumnBlock& block) {
    return offset_groups(block.model->get_categorical_groups(), block.first_column);
  });
}

std::vector<Group> ObservedLayer::get_softmax_groups() const {
  return concatenate_blocks(blocks_, [](const ColumnBlock& block) {
    return offset_groups(block.model->get_softmax_groups(), block.first_column);
  });
}

int ObservedLayer::get_weights_per_unit() const {
  int weight_count = 0;
  for (const ColumnBlock& block : blocks_) weight_count += block.model->get_weights_per_unit();
  return weight_count;
}

std::int64_t ObservedLayer::get_encoded_row_bytes() const {
  std::int64_t bytes = 0;
  for (const ColumnBlock& block : blocks_) bytes += block.model->get_encoded_row_bytes();
  return bytes;
}

bool ObservedLayer::has_bernoulli_columns_only() const {
  return blocks_.size() == 1 && blocks_.front().model->has_bernoulli_columns_only();
}

bool ObservedLayer::centers_inputs() const {
  return std::ranges::any_of(
      blocks_, [](const ColumnBlock& block) { return block.model->get_traits().centers_inputs; });
}

bool ObservedLayer::has_nonnegative_weights() const {
  return std::ranges::any_of(blocks_, [](const ColumnBlock& block) {
    return block.model->get_traits().has_nonnegative_weights;
  });
}

std::vector<float> ObservedLayer::get_input_centers(const std::vector<float>& means) const {
  std::vector<float> centers = means;
  for (const ColumnBlock& block : blocks_) {
    if (!block.model->get_traits().centers_inputs)
      std::ranges::fill(block.slice_values(centers), 0);
  }
  return centers;
}

std::vector<float> ObservedLayer::initialize_bias(const std::vector<float>& means,
                                                  std::int64_t row_count) const {
  return concatenate_blocks(blocks_, [&](const ColumnBlock& block) {
    return block.model->initialize_bias(block.slice_values(means), row_count);
  });
}

std::vector<float> ObservedLayer::compute_variances(const std::vector<float>& means) const {
  return concatenate_blocks(blocks_, [&](const ColumnBlock& block) {
    return block.model->compute_variances(block.slice_values(means));
  });
}

std::vector<float> ObservedLayer::compute_ranking_scales(const std::vector<float>& means,
                                                         std::int64_t row_count) const {
  return concatenate_blocks(blocks_, [&](const ColumnBlock& block) {
    return block.model->compute_ranking_scales(block.slice_values(means), row_count);
  });
}

std::vector<double> ObservedLayer::compute_entropies(const std::vector<float>& means) const {
  return concatenate_blocks(blocks_, [&](const ColumnBlock& block) {
    return block.model->compute_entropies(block.slice_values(means));
  });
}

std::vector<Data> ObservedLayer::split_data(const Data& data) const {
  std::vector<Data> block_data;
  for (const ColumnBlock& block : blocks_) block_data.push_back(block.slice_data(data));
  return block_data;
}

void ObservedLayer::read_row(std::span<const Data> block_data, std::int64_t row,
                             std::vector<Entry>& entries) const {
  blocks_.front().model->read_row(block_data.front(), row, entries);
  std::vector<Entry> block_entries;
  for (std::size_t index = 1; index < blocks_.size(); ++index) {
    blocks_[index].model->read_row(block_data[index], row, block_entries);
    for (const auto [column, value] : block_entries)
      entries.push_back({blocks_[index].first_column + column, value});
  }
}

}  // namespace fabia::belief
