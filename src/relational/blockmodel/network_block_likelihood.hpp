// The neural part of a blockmodel (Heaukulani and Kampman 2018): each block has an embedding, and a
// pair network predicts the table of block parameters. Here the predictions are prior means with a
// learned variance, so that a cell with many observations does not inherit the network's error.
#pragma once

#include "relational/blockmodel/block_likelihood.hpp"
#include "relational/data/pair_batch.hpp"
#include "relational/embedding/pair_network_config.hpp"

namespace fabia::relational {

/// A likelihood whose parameters form a table that a pair network can predict.
class NetworkBlockLikelihood : public BlockLikelihood {
 public:
  /// Leaves `hidden_widths` to the caller.
  virtual PairNetworkConfig create_network_config() const = 0;
  /// Returns each cell's mean observation, weighted by its precision or exposure.
  virtual PairBatch get_table_cells() const = 0;
  /// `means` has an element for each of `cells`. Block indices must not change afterwards.
  virtual void set_prior_means(const PairBatch& cells, const std::vector<double>& means) = 0;
};

}  // namespace fabia::relational
