// A mixture of rows with a stick-breaking prior (Blei and Jordan 2006). The posteriors of the stick
// lengths and of the blocks' parameters are kept optimal, so the bound depends only on the
// responsibilities.
#pragma once

#include <vector>

#include "relational/blockmodel/block_likelihood.hpp"

namespace fabia::relational {

class Mixture {
 public:
  /// Starts with one block. `backend` and the likelihoods must outlive the mixture.
  Mixture(Backend& backend, int row_count, std::vector<BlockLikelihood*> likelihoods);

  /// Normalizes and later overwrites `responsibilities`, whose memory it shares.
  void set_responsibilities(Matrix responsibilities);
  /// Merges each block k into `merge_targets[k]`, sorts the blocks by size, and drops empty ones.
  void merge_blocks(const std::vector<int>& merge_targets);
  /// Updates the responsibilities of rows [first_row, end_row) simultaneously.
  void update_rows(int first_row, int end_row);
  /// Sweeps over all rows until the bound converges, then updates the priors. Block indices do not
  /// change.
  void iterate_until_converged(int max_sweep_count);

  double compute_bound() const;
  /// Element (k, l), for k < l, estimates the change in the bound from merging blocks k and l.
  HostMatrix estimate_merge_gains() const;

  int get_row_count() const { return responsibilities_.row_count; }
  int get_block_count() const { return responsibilities_.column_count; }
  std::int64_t get_sweep_count() const { return sweep_count_; }
  const std::vector<double>& get_block_sizes() const { return block_sizes_; }
  Array download_responsibilities() const { return responsibilities_.download(backend_); }

 private:
  /// Runs AssignBlocks on rows [first_row, end_row), then recomputes all statistics.
  void assign_rows(const HostMatrix& shared_logits, int first_row, int end_row);
  void subtract_entropy_losses(HostMatrix& gains) const;

  Backend& backend_;
  std::vector<BlockLikelihood*> likelihoods_;
  Matrix responsibilities_;
  Matrix logits_;
  Matrix row_statistics_;
  std::vector<double> block_sizes_;
  double entropy_ = 0;
  std::int64_t sweep_count_ = 0;
};

}  // namespace fabia::relational
