// The data level of a network: column blocks that are independent given the first hidden level.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "belief/likelihood/observation_model.hpp"

namespace fabia::belief {

struct ColumnBlock {
  template <class Values>
  auto slice_values(Values& values) const {
    return std::span(values).subspan(first_column, column_count);
  }
  /// Returns a view of the block's columns of `data`.
  Data slice_data(const Data& data) const;

  int first_column;  // a multiple of kPanelWidth, so that operators can take views of the block
  int column_count;
  std::shared_ptr<const ObservationModel> model;
};

/// Its methods concatenate or sum those of the blocks' models, with absolute column indices.
class ObservedLayer {
 public:
  ObservedLayer() = default;
  /// The blocks must be contiguous from column 0.
  explicit ObservedLayer(std::vector<ColumnBlock> blocks);

  const std::vector<ColumnBlock>& get_blocks() const { return blocks_; }
  /// Properties of the whole network come from the first block.
  const LikelihoodTraits& get_traits() const { return blocks_.front().model->get_traits(); }
  const TrainingDefaults& get_training_defaults() const { return get_traits().training_defaults; }

  std::vector<Group> get_categorical_groups() const;
  std::vector<Group> get_softmax_groups() const;
  int get_weights_per_unit() const;
  std::int64_t get_encoded_row_bytes() const;
  bool has_bernoulli_columns_only() const;
  /// Whether any block does.
  bool centers_inputs() const;
  bool has_nonnegative_weights() const;

  /// What training subtracts from each input of the recognition network.
  std::vector<float> get_input_centers(const std::vector<float>& means) const;
  std::vector<float> initialize_bias(const std::vector<float>& means, std::int64_t row_count) const;
  std::vector<float> compute_variances(const std::vector<float>& means) const;
  std::vector<float> compute_ranking_scales(const std::vector<float>& means,
                                            std::int64_t row_count) const;
  std::vector<double> compute_entropies(const std::vector<float>& means) const;

  /// Returns `ColumnBlock::slice_data` for each block.
  std::vector<Data> split_data(const Data& data) const;
  /// Reads and validates a row of the result of `split_data`.
  void read_row(std::span<const Data> block_data, std::int64_t row,
                std::vector<Entry>& entries) const;

 private:
  std::vector<ColumnBlock> blocks_;
};

}  // namespace fabia::belief
