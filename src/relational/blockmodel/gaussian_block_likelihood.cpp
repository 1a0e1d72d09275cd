#include "relational/blockmodel/gaussian_block_likelihood.hpp"

#include <numeric>

#include "relational/blockmodel/line_search.hpp"

namespace fabia::relational {

GaussianBlockLikelihood::GaussianBlockLikelihood(Backend& backend, const SparseMatrix& values,
                                                 UnlistedPolicy unlisted_policy)
    : backend_(backend),
      unlisted_policy_(unlisted_policy),
      values_(backend, values),
      transposed_values_(backend, transpose(values)) {}

GaussianBlockLikelihood GaussianBlockLikelihood::from_ratings(Backend& backend,
                                                              const SparseMatrix& residuals) {
  GaussianBlockLikelihood likelihood(backend, residuals, UnlistedPolicy::kUnobserved);
  const SparseMatrix pattern = get_sparsity_pattern(residuals);
  likelihood.pattern_ = DeviceCsrMatrix(backend, pattern);
  likelihood.transposed_pattern_ = DeviceCsrMatrix(backend, transpose(pattern));
  likelihood.observation_count_ = static_cast<double>(residuals.entries.size());
  likelihood.sum_of_squares_ = sum_squared_values(residuals);
  return likelihood;
}

GaussianBlockLikelihood GaussianBlockLikelihood::from_features(Backend& backend,
                                                               const SparseMatrix& features) {
  const int row_count = features.row_count(), column_count = features.column_count;
  std::vector<double> means(column_count), mean_squares(column_count), scales(column_count);
  for (const auto [column, value] : features.entries) {
    means[column] += value / row_count;
    mean_squares[column] += value * value / row_count;
  }
  // Each variance is averaged with a pooled one. Otherwise a rare feature would be scaled up until
  // it dominated the links.
  const double pooled_variance =
      std::accumulate(mean_squares.begin(), mean_squares.end(), 1e-12) / column_count;
  for (int column = 0; column < column_count; ++column) {
    const double variance = mean_squares[column] - means[column] * means[column];
    scales[column] = 1 / std::sqrt((variance + pooled_variance) / 2);
    means[column] *= scales[column];
  }
  const SparseMatrix scaled_features = transform_values(
      features, [&](int, SparseEntry entry) { return entry.value * scales[entry.index]; });
  GaussianBlockLikelihood likelihood(backend, scaled_features, UnlistedPolicy::kZero);
  likelihood.column_means_ = means;
  return likelihood;
}

void GaussianBlockLikelihood::update_statistics(const Matrix& responsibilities,
                                                const std::vector<double>& block_sizes) {
  sums_ = HostMatrix::download(backend_, transposed_values_.multiply(backend_, responsibilities));
  if (unlisted_policy_ == UnlistedPolicy::kUnobserved) {
    counts_ =
        HostMatrix::download(backend_, transposed_pattern_.multiply(backend_, responsibilities));
    return;
  }
  counts_ = HostMatrix(get_column_count(), get_block_count());
  for (int column = 0; column < get_column_count(); ++column) {
    for (int k = 0; k < get_block_count(); ++k) {
      counts_(column, k) = block_sizes[k];
      sums_(column, k) -= block_sizes[k] * column_means_[column];
    }
  }
}

double GaussianBlockLikelihood::compute_log_bayes_factor(double count, double sum,
                                                         double prior_variance) const {
  const auto variance_ratio = static_cast<float>(1 + noise_precision_ * count * prior_variance);
  return (noise_precision_ * noise_precision_ * sum * sum * prior_variance / variance_ratio -
          math::log(variance_ratio, 0)) /
         2;
}

double GaussianBlockLikelihood::compute_bound(double prior_variance) const {
  double bound =
      (observation_count_ * std::log(noise_precision_) - noise_precision_ * sum_of_squares_) / 2;
  for (int column = 0; column < get_column_count(); ++column) {
    for (int k = 0; k < get_block_count(); ++k) {
      const double count = counts_(column, k), sum = sums_(column, k);
      const double mean = get_prior_mean(column, k);
      bound += noise_precision_ * mean * (sum - count * mean / 2) +
               compute_log_bayes_factor(count, sum - count * mean, prior_variance);
    }
  }
  return bound;
}

void GaussianBlockLikelihood::update_prior() {
  constexpr double kMinVariance = 0.01, kMaxVariance = 10;
  // The variance between blocks cannot be estimated from one block.
  if (get_block_count() > 1) {
    prior_variance_ =
        maximize_by_doubling(prior_variance_, kMinVariance, kMaxVariance,
                             [&](double variance) { return compute_bound(variance); });
  }
  if (unlisted_policy_ == UnlistedPolicy::kUnobserved) update_noise_precision();
}

void GaussianBlockLikelihood::update_noise_precision() {
  // Below this, the errors of the user and item biases would produce spurious blocks.
  constexpr double kMinVariance = 1e-2;
  const HostMatrix means = compute_posterior_means();
  double squared_error = sum_of_squares_;
  for (int column = 0; column < get_column_count(); ++column) {
    for (int k = 0; k < get_block_count(); ++k) {
      const double mean = means(column, k);
      squared_error += counts_(column, k) * (mean * mean + get_posterior_variance(column, k)) -
                       2 * mean * sums_(column, k);
    }
  }
  noise_precision_ = 1 / std::max(kMinVariance, squared_error / observation_count_);
}

void GaussianBlockLikelihood::add_merge_gains(HostMatrix& gains) const {
  std::vector<double> unmerged_terms(get_block_count());
  for (int column = 0; column < get_column_count(); ++column) {
    for (int l = 0; l < get_block_count(); ++l) {
      unmerged_terms[l] =
          compute_log_bayes_factor(counts_(column, l), sums_(column, l), prior_variance_);
      for (int k = 0; k < l; ++k) {
        const double merged_term =
            compute_log_bayes_factor(counts_(column, k) + counts_(column, l),
                                     sums_(column, k) + sums_(column, l), prior_variance_);
        gains(k, l) += merged_term - unmerged_terms[k] - unmerged_terms[l];
      }
    }
  }
}

HostMatrix GaussianBlockLikelihood::compute_posterior_means() const {
  return HostMatrix::generate(get_column_count(), get_block_count(), [&](int column, int k) {
    return (noise_precision_ * sums_(column, k) + get_prior_mean(column, k) / prior_variance_) *
           get_posterior_variance(column, k);
  });
}

// An observed value x adds slope * x + intercept to the logit of a block.
void GaussianBlockLikelihood::add_logits(const Matrix& logits, HostMatrix& shared_logits) const {
  HostMatrix slopes = compute_posterior_means();
  const HostMatrix intercepts =
      HostMatrix::generate(get_column_count(), get_block_count(), [&](int column, int k) {
        const double mean = slopes(column, k);
        return -noise_precision_ * (mean * mean + get_posterior_variance(column, k)) / 2;
      });
  for (double& slope : slopes.values) slope *= noise_precision_;
  backend_.run_once(MultiplySparse{values_, slopes.upload(backend_), logits, logits});
  if (unlisted_policy_ == UnlistedPolicy::kUnobserved) {
    backend_.run_once(MultiplySparse{pattern_, intercepts.upload(backend_), logits, logits});
    return;
  }
  for (int column = 0; column < get_column_count(); ++column) {
    for (int k = 0; k < get_block_count(); ++k)
      shared_logits(0, k) += intercepts(column, k) - column_means_[column] * slopes(column, k);
  }
}

PairNetworkConfig GaussianBlockLikelihood::create_network_config() const {
  using enum PairFeatureType;
  return {
      .loss = PairLoss::kGaussian,
      .pair_features = {{kProduct, 11}, {kLeft, 2}, {kRight, 2}, {kIntercept, 1}},
      .side_features = {SparseMatrix(get_block_count(), 0), SparseMatrix(get_column_count(), 0)},
      .prior_sd = 0.3};
}

PairBatch GaussianBlockLikelihood::get_table_cells() const {
  PairBatch cells;
  for (int column = 0; column < get_column_count(); ++column) {
    for (int k = 0; k < get_block_count(); ++k) {
      cells.add_pair({k, column}, sums_(column, k) / std::max(1e-9, counts_(column, k)),
                     noise_precision_ * counts_(column, k));
    }
  }
  return cells;
}

void GaussianBlockLikelihood::set_prior_means(const PairBatch&, const std::vector<double>& means) {
  prior_means_ = HostMatrix(get_column_count(), get_block_count());
  prior_means_.values = means;  // `get_table_cells` lists them in row-major order
  update_prior();
}

}  // namespace fabia::relational
