// The degree-corrected blockmodel (Karrer and Newman 2011): nodes i and j, in blocks k and l, have
// Poisson(degree_factor_i degree_factor_j rate_kl) edges, and each rate has a Gamma prior.
#pragma once

#include "relational/blockmodel/gamma_prior.hpp"
#include "relational/blockmodel/network_block_likelihood.hpp"
#include "relational/data/interactions.hpp"

namespace fabia::relational {

class PoissonBlockLikelihood final : public NetworkBlockLikelihood {
 public:
  /// `graph` must be symmetric. `backend` must outlive the likelihood.
  PoissonBlockLikelihood(Backend& backend, const Interactions& graph);

  void update_statistics(const Matrix& responsibilities,
                         const std::vector<double>& block_sizes) override;
  void update_prior() override;
  double compute_bound() const override;
  void add_merge_gains(HostMatrix& gains) const override;
  void add_logits(const Matrix& logits, HostMatrix& shared_logits) const override;

  PairNetworkConfig create_network_config() const override;
  PairBatch get_table_cells() const override;
  void set_prior_means(const PairBatch& cells, const std::vector<double>& means) override;

  /// Returns each node's (degree + 1), divided by the mean of that.
  const std::vector<float>& get_degree_factors() const { return degree_factors_; }
  /// Sums the edges and the products of degree factors over the observed pairs of nodes between
  /// blocks k and l, counting each pair once.
  PoissonStatistics get_statistics(int k, int l) const {
    return {edge_counts_(k, l), exposures_(k, l)};
  }
  HostMatrix compute_posterior_rates() const;

 private:
  int get_block_count() const { return edge_counts_.row_count; }
  GammaPrior get_prior(int k, int l) const;

  Backend& backend_;
  std::vector<float> degree_factors_;
  Matrix degree_factor_column_;
  DeviceCsrMatrix adjacency_;
  DeviceCsrMatrix unobserved_exposures_;  // of the missing pairs and the self-loops
  /// For each node: its degree factor, its edges to each block, and its unobserved exposure to
  /// each.
  Matrix node_statistics_;
  std::vector<double> degree_factor_sums_;  // of each block
  HostMatrix edge_counts_;
  HostMatrix exposures_;
  double constant_term_ = 0;  // of the bound
  GammaPrior within_block_prior_{1, 1};
  GammaPrior between_block_prior_{1, 1};
  HostMatrix prior_mean_factors_;  // empty until `set_prior_means`
};

}  // namespace fabia::relational
