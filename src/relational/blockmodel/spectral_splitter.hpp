// Split proposals for the block search.
#pragma once

#include <span>
#include <vector>

#include "relational/common/sparse_matrix.hpp"

namespace fabia::relational {

/// Bisects each block by the sign of its rows' leading singular vector, after projecting out the
/// vector that reflects only their degrees. This groups similar rows whether or not they are
/// linked.
class SpectralSplitter {
 public:
  /// `matrix` holds the nodes' edges, or the users' ratings.
  explicit SpectralSplitter(const SparseMatrix& matrix);

  /// Returns hard responsibilities, in which block k is split into k and k + the block count.
  Array split_blocks(Backend& backend, const Array& responsibilities, random::Key key) const;

 private:
  std::vector<float> compute_singular_vector(std::span<const int> members, random::Key key) const;

  SparseMatrix normalized_matrix_;  // divided by the square roots of the row and column degrees
  std::vector<float> degree_vector_;
};

}  // namespace fabia::relational
