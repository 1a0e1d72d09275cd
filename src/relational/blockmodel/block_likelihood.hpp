// The interface between a mixture and the data that it clusters.
#pragma once

#include <vector>

#include "relational/common/host_matrix.hpp"

namespace fabia::relational {

/// The likelihood of one data source given the responsibilities, with the blocks' parameters
/// integrated out.
class BlockLikelihood {
 public:
  virtual ~BlockLikelihood() = default;

  /// `block_sizes` are the column sums of `responsibilities`.
  virtual void update_statistics(const Matrix& responsibilities,
                                 const std::vector<double>& block_sizes) = 0;
  /// Improves the prior of the blocks' parameters, given the current statistics.
  virtual void update_prior() = 0;
  /// Returns this likelihood's term of the variational bound.
  virtual double compute_bound() const = 0;
  /// Adds to `gains(k, l)`, for k < l, the change in that term from merging blocks k and l.
  virtual void add_merge_gains(HostMatrix& gains) const = 0;
  /// Adds each row's expected log-likelihood under each block to `logits`. A part that is the same
  /// for all rows may be added to `shared_logits` (1 x blocks) instead.
  virtual void add_logits(const Matrix& logits, HostMatrix& shared_logits) const = 0;
};

}  // namespace fabia::relational
