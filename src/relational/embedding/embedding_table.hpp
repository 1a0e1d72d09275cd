// One table of a pair network's embeddings during training.
#pragma once

#include "relational/embedding/pair_network_config.hpp"

namespace fabia::relational {

/// embeddings = residuals + side_features @ feature_weights
class EmbeddingTable {
 public:
  /// `side_features` must outlive the table.
  EmbeddingTable(Backend& backend, const PairNetworkConfig& config,
                 const SparseMatrix& side_features, int width, random::Key key);

  /// Computes `sample` from the samples of the two parameters.
  void enqueue_forward(Backend& backend) const;
  /// Computes the gradient of the feature weights from that of the residuals.
  void enqueue_backward(Backend& backend) const;
  /// Returns the marginal posterior of the embeddings.
  DiagonalGaussian download(Backend& backend) const;

  VariationalParameter residuals;
  VariationalParameter feature_weights;
  Matrix sample;  // of the embeddings

 private:
  const SparseMatrix& host_features_;
  DeviceCsrMatrix features_;
  DeviceCsrMatrix transposed_features_;
};

}  // namespace fabia::relational
