// The data level of a forward pass. It slices the parameters for each column block, and sums the
// blocks' input logits, log-likelihoods and flip scores.
#pragma once

#include <memory>
#include <vector>

#include "belief/execution/block_encoders.hpp"
#include "belief/network/network.hpp"

namespace fabia::belief {

/// The const methods enqueue operators, and mirror those of `BlockBatch`.
class ObservedBatch {
 public:
  /// `encoders` and the network's memory must outlive the batch. `optimizer_state` is for training.
  ObservedBatch(Backend& backend, const Network& network, const BlockEncoders& encoders,
                int sample_count, const OptimizerState* optimizer_state = nullptr);

  void allocate_inputs(Backend& backend);
  void allocate_output(Backend& backend, BlockOutput output);

  /// `create_operator(block_index, table)` returns a `GatherBatch` or a `GatherRows`. This sets
  /// its outputs. The keys are derived from the first block.
  template <class Factory>
  void gather_inputs(Backend& backend, Factory create_operator) const {
    for (std::size_t index = 0; index < blocks_.size(); ++index) {
      blocks_[index].batch->gather_inputs(
          backend, [&](const TableView& table, const BitsView& target, bool derives_keys) {
            auto op = create_operator(index, table);
            op.batch = target;
            op.keys = derives_keys && index == 0 ? keys_.data() : nullptr;
            if (!op.keys) op.sample_count = 0;
            backend.run(op);
          });
    }
  }

  Affine encode_inputs(Backend& backend, const LayerDescription& layer, const float* center,
                       const MatrixView& scratch = {}) const;
  void update_input_layer(Backend& backend, const LayerDescription& layer, const float* center,
                          const MatrixView& logit_gradients) const;
  /// `logits` is the generative layer of all columns.
  void add_log_likelihood(Backend& backend, const Affine& logits,
                          const MatrixView& partial_sums) const;
  void compute_flip_scores(Backend& backend, const MatrixView& weights, const BitsView& units,
                           const MatrixView& scores) const;
  void predict_values(Backend& backend, const MatrixView& importance_weights,
                      const MatrixView& predictions) const;
  /// Applies Adam to the generative layer, whose inputs are `units` minus `center`.
  void update_output_layer(Backend& backend, const LayerDescription& layer, const BitsView& units,
                           const float* center) const;

  int get_row_count() const { return row_count_; }
  int get_draw_count() const { return static_cast<int>(keys_.size()); }
  const random::Key* get_keys() const { return keys_.data(); }
  int get_partial_sum_count() const;
  std::vector<MatrixView> get_residuals() const;
  /// The first block: the only one that fused executors and NVIL's unigram baseline use.
  const BlockBatch& get_first_block() const { return *blocks_.front().batch; }

 private:
  struct Block {
    ColumnBlock columns;
    std::unique_ptr<BlockBatch> batch;
  };

  /// Returns the rows of `layer` for a block. Only the first block applies and trains the bias.
  LayerDescription slice_input_layer(const LayerDescription& layer, const ColumnBlock& block,
                                     const ParameterView& substitute_bias) const;

  int row_count_;
  const OptimizerState* optimizer_state_;
  Buffer<random::Key> keys_;
  std::vector<Block> blocks_;

  // Allocated only for several blocks.
  Matrix logit_sums_;
  Matrix block_logits_;
  Matrix block_flip_scores_;
  Parameter zero_bias_;
  Parameter discarded_bias_;
};

}  // namespace fabia::belief
