// Real values that are Gaussian about a mean for each block and column, with a Gaussian prior on
// those means. The rows are users' ratings or nodes' features.
#pragma once

#include "relational/blockmodel/network_block_likelihood.hpp"
#include "relational/data/interactions.hpp"

namespace fabia::relational {

/// The backend must outlive the likelihood.
class GaussianBlockLikelihood final : public NetworkBlockLikelihood {
 public:
  /// Only the entries are observed, and their noise variance is learned.
  static GaussianBlockLikelihood from_ratings(Backend& backend, const SparseMatrix& residuals);
  /// Unlisted values are zeros. The columns are standardized, and their noise variance is 1.
  static GaussianBlockLikelihood from_features(Backend& backend, const SparseMatrix& features);

  void update_statistics(const Matrix& responsibilities,
                         const std::vector<double>& block_sizes) override;
  void update_prior() override;
  double compute_bound() const override { return compute_bound(prior_variance_); }
  void add_merge_gains(HostMatrix& gains) const override;
  void add_logits(const Matrix& logits, HostMatrix& shared_logits) const override;

  PairNetworkConfig create_network_config() const override;
  PairBatch get_table_cells() const override;
  void set_prior_means(const PairBatch& cells, const std::vector<double>& means) override;

  /// Returns a matrix of columns x blocks.
  HostMatrix compute_posterior_means() const;

 private:
  GaussianBlockLikelihood(Backend& backend, const SparseMatrix& values,
                          UnlistedPolicy unlisted_policy);

  int get_column_count() const { return sums_.row_count; }
  int get_block_count() const { return sums_.column_count; }
  double get_prior_mean(int column, int block) const {
    return prior_means_.empty() ? 0 : prior_means_(column, block);
  }
  double get_posterior_variance(int column, int block) const {
    return 1 / (noise_precision_ * counts_(column, block) + 1 / prior_variance_);
  }
  /// Compares a mean with the prior N(0, prior_variance) against a mean of zero, for `count` values
  /// that add up to `sum`.
  double compute_log_bayes_factor(double count, double sum, double prior_variance) const;
  double compute_bound(double prior_variance) const;
  void update_noise_precision();

  Backend& backend_;
  UnlistedPolicy unlisted_policy_;
  DeviceCsrMatrix values_;
  DeviceCsrMatrix transposed_values_;
  // Only for kUnobserved.
  DeviceCsrMatrix pattern_;
  DeviceCsrMatrix transposed_pattern_;
  double observation_count_ = 0;
  double sum_of_squares_ = 0;
  // Only for kZero. They are subtracted from the sums, so that `values_` stays sparse.
  std::vector<double> column_means_;

  // Columns x blocks.
  HostMatrix counts_;
  HostMatrix sums_;
  HostMatrix prior_means_;  // empty until `set_prior_means`
  double prior_variance_ = 0.125;
  double noise_precision_ = 1;
};

}  // namespace fabia::relational
