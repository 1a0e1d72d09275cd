// A network on pairs of embeddings (Dziugaite and Roy 2015). It models ratings, links, and the
// parameter tables of blockmodels.
#pragma once

#include <vector>

#include "fabia/relational.hpp"
#include "relational/embedding/gaussians.hpp"
#include "relational/embedding/pair_head.hpp"

namespace fabia::relational {

struct PairNetwork {
  bool is_symmetric() const { return embeddings.size() == 1; }
  const DiagonalGaussian& get_left_embeddings() const { return embeddings.front(); }
  const DiagonalGaussian& get_right_embeddings() const { return embeddings.back(); }
  Pair get_row_counts() const {
    return {static_cast<int>(get_left_embeddings().mean.rows),
            static_cast<int>(get_right_embeddings().mean.rows)};
  }

  /// Throws InvalidArgument if the shapes of the parameters are inconsistent.
  void validate_shapes() const;
  /// Removes the product features whose contribution to the output is negligible. Returns the rank:
  /// the number of dimensions that vary on both sides.
  int prune_dimensions();

  PairLoss loss;
  Array feature_coefficients;  // with the rows of PairFeatureCoefficients
  /// The left and the right table, or one table for both endpoints of symmetric pairs.
  std::vector<DiagonalGaussian> embeddings;
  PairHead<DiagonalGaussian> head;
};

}  // namespace fabia::relational
