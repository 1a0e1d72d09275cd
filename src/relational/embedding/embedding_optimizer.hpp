// Adam on a pair network's variational bound, with one reparameterized sample per step.
#pragma once

#include <span>
#include <vector>

#include "relational/data/pair_batch.hpp"
#include "relational/embedding/embedding_table.hpp"
#include "relational/embedding/pair_forward_pass.hpp"

namespace fabia::relational {

class EmbeddingOptimizer {
 public:
  /// `backend` and `config` must outlive the optimizer.
  EmbeddingOptimizer(Backend& backend, const PairNetworkConfig& config,
                     const LearningRateSchedule& schedule, int max_batch_size, random::Key key);

  /// Runs one step on each batch, `epoch_count` times. `likelihood_weight` multiplies the
  /// log-likelihood in the bound.
  void run_epochs(std::span<const DevicePairBatch> batches, int epoch_count,
                  double likelihood_weight);
  /// Fits the prior variances of the embedding tables to their posteriors.
  void update_priors();

  std::int64_t get_step_count() const { return step_count_; }
  /// Evaluates the last step's sample on `last_batch`, which that step used. Omits constants.
  double compute_log_likelihood(const PairBatch& last_batch) const;
  PairNetwork download_network() const;
  /// A parameter's index in the list selects its random stream.
  std::vector<const VariationalParameter*> list_parameters() const;

 private:
  void enqueue_step(const DevicePairBatch& batch, float likelihood_weight);
  /// Computes the head's gradients. Returns the gradient that reaches the pair features through the
  /// hidden layers, or an empty view if there are none.
  MatrixView enqueue_head_backward(int pair_count, const MatrixView& output_gradients) const;
  /// total = pair_weights @ values. Empty weights are ones.
  void enqueue_weighted_sum(const MatrixView& values, const MatrixView& pair_weights,
                            const MatrixView& total) const;
  /// Returns the columns of an embedding table that `endpoint` reads.
  MatrixView get_endpoint_columns(PairFeatureCoefficients::Row endpoint, MatrixView table) const;

  Backend& backend_;
  const PairNetworkConfig& config_;
  random::Key key_;
  PairNetwork initial_network_;
  PairForwardPass forward_pass_;
  PairHead<VariationalParameter> head_;
  std::vector<EmbeddingTable> tables_;
  std::vector<Matrix> activation_gradients_;  // empty without hidden layers
  std::vector<Matrix> transposed_weights_;    // of each hidden layer
  Matrix partial_sums_;
  Buffer<float> output_gradients_;
  Buffer<OptimizerState> optimizer_state_;
  Matrix zero_bound_;  // for FinishStep, whose running sum of bounds is not used here
  std::int64_t step_count_ = 0;
};

}  // namespace fabia::relational
