// Linear factorization by closed-form variational Bayes:
//
//     rating = u . v + user bias + item bias + noise
//
// Each user's (u, bias) has a Gaussian prior whose mean is linear in the user's features, and
// likewise each item's.
#pragma once

#include "relational/common/host_matrix.hpp"
#include "relational/common/sparse_matrix.hpp"
#include "relational/embedding/bilinear_scorer.hpp"
#include "relational/embedding/gaussian_noise.hpp"

namespace fabia::relational {

class LinearFactors {
 public:
  /// The features have one row per user and per item. `backend` must outlive the object.
  LinearFactors(Backend& backend, const SparseMatrix& user_features,
                const SparseMatrix& item_features, int rank, random::Key key);

  void set_ratings(const SparseMatrix& ratings);
  /// Updates the users, the items and, if `updates_priors`, the priors and the noise variance.
  /// Returns the bound in nats per rating.
  double run_iteration(bool updates_priors);
  /// Removes the dimensions that explain a negligible variance.
  void prune_dimensions();

  int get_rank() const { return rank_; }
  double get_noise_variance() const { return noise_variance_; }
  BilinearScorer create_scorer(bool with_moments) const;

 private:
  /// The inputs of SolveFactors, with a row per user or item, or transposed.
  struct SufficientStatistics {
    Matrix moment_sums, rating_sums, prior_natural_means;
  };

  /// The users or the items. Each row is z = (factors, 1, bias).
  struct FactorTable {
    int row_count;
    DeviceCsrMatrix features;  // with a final column of ones
    DeviceCsrMatrix transposed_features;
    HostMatrix inverse_feature_gram;  // with the ridge penalty
    Matrix ones;
    DeviceCsrMatrix ratings = {};
    DeviceCsrMatrix rating_pattern = {};

    Matrix means;           // E[z]
    Matrix second_moments;  // E[z z'], packed
    // The prior of (factors, bias) is N(features @ feature_weights, prior_covariance).
    HostMatrix feature_weights;
    HostMatrix prior_covariance;

    // Workspace. SolveFactors reads and writes one column per row of the table.
    SufficientStatistics statistics = {}, transposed_statistics = {};
    Matrix transposed_means = {}, transposed_second_moments = {}, diagnostics = {};
  };

  struct SolveResult {
    double squared_error;  // its expectation, minus the sum of the squared ratings
    double entropy;
  };

  FactorTable create_table(const SparseMatrix& side_features, random::Key key) const;
  void allocate_workspace(FactorTable& table) const;
  SolveResult solve_factors(FactorTable& table, const FactorTable& other_table) const;
  /// Returns the expected log prior, after fitting the prior to q if `updates_prior`.
  double evaluate_prior(FactorTable& table, bool updates_prior) const;
  /// Replaces each z by transform @ z.
  void transform_factors(FactorTable& table, const HostMatrix& transform) const;

  Backend& backend_;
  int rank_;
  FactorTable users_, items_;
  double noise_variance_ = kInitialNoiseVariance;
  double rating_count_ = 0;
  double rating_sum_of_squares_ = 0;
};

}  // namespace fabia::relational
