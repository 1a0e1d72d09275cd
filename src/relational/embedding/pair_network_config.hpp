// The architecture, priors and initial parameters of a pair network.
#pragma once

#include <vector>

#include "relational/common/sparse_matrix.hpp"
#include "relational/embedding/pair_network.hpp"

namespace fabia::relational {

/// How one feature of a pair is computed from the elements u and v of its two embeddings.
enum class PairFeatureType {
  kProduct,         // u v
  kNegatedProduct,  // -u v, for disassortative links
  kDistance,        // -(u - v)^2 / 2
  kSum,             // u + v
  kLeft,            // u
  kRight,           // v
  kDiagonal,        // 1 if both endpoints have the same index
  kIntercept,       // 1
};

struct PairFeatureGroup {
  PairFeatureType type;
  int count;
};

struct PairNetworkConfig {
  PairLoss loss;
  std::vector<PairFeatureGroup> pair_features;
  std::vector<int> hidden_widths = {};
  /// One matrix for each embedding table (left and right, or one for both), with a row for each
  /// embedding. They shift the embeddings' prior means, and may have no columns.
  std::vector<SparseMatrix> side_features;
  /// Requires one table and two panels of pair features. For the second panel a node has separate
  /// source and target embeddings.
  bool is_directed = false;
  /// False for a point estimate.
  bool is_variational = true;
  double initial_intercept = 0;
  /// Of the embeddings, until their prior is learned.
  double prior_sd = 1;
};

/// Gives every element the standard deviation `sd`, unless `config` is for a point estimate.
DiagonalGaussian initialize_posterior(Array mean, double sd, const PairNetworkConfig& config);

/// Returns the feature coefficients and the initial head. The embeddings are left empty.
PairNetwork initialize_network(const PairNetworkConfig& config, random::Key key);

}  // namespace fabia::relational
