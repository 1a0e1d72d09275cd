#include "relational/embedding/embedding_table.hpp"

#include <algorithm>
#include <cmath>

#include "relational/common/arrays.hpp"

namespace fabia::relational {
namespace {

constexpr double kInitialMeanSd = 0.1;
constexpr double kInitialPosteriorSd = 0.05;

VariationalParameter initialize_residuals(Backend& backend, const PairNetworkConfig& config,
                                          int row_count, int width, random::Key key) {
  const Array mean = sample_normal_array(row_count, width, kInitialMeanSd, key);
  return {backend, initialize_posterior(mean, kInitialPosteriorSd, config), config.prior_sd, 1};
}

/// Scales the prior so that the features contribute about as much variance as the residuals.
VariationalParameter initialize_feature_weights(Backend& backend, const PairNetworkConfig& config,
                                                const SparseMatrix& features, int width) {
  double sum_of_squares = 1;
  for (const SparseEntry& entry : features.entries) sum_of_squares += entry.value * entry.value;
  const double scale = std::min(1.0, std::sqrt(features.row_count() / sum_of_squares));
  const Array mean(features.column_count, width);
  return {backend, initialize_posterior(mean, scale * kInitialPosteriorSd, config),
          scale * config.prior_sd, static_cast<float>(scale)};
}

}  // namespace

EmbeddingTable::EmbeddingTable(Backend& backend, const PairNetworkConfig& config,
                               const SparseMatrix& side_features, int width, random::Key key)
    : residuals(initialize_residuals(backend, config, side_features.row_count(), width, key)),
      feature_weights(initialize_feature_weights(backend, config, side_features, width)),
      sample(side_features.column_count > 0 ? Matrix(backend, side_features.row_count(), width)
                                            : residuals.sample),
      host_features_(side_features),
      features_(backend, side_features),
      transposed_features_(backend, transpose(side_features)) {}

void EmbeddingTable::enqueue_forward(Backend& backend) const {
  if (host_features_.column_count == 0) return;  // `sample` aliases the residuals' sample
  backend.run(MultiplySparse{features_, feature_weights.sample, sample, residuals.sample});
}

void EmbeddingTable::enqueue_backward(Backend& backend) const {
  backend.run(MultiplySparse{transposed_features_, residuals.gradient, feature_weights.gradient});
}

DiagonalGaussian EmbeddingTable::download(Backend& backend) const {
  DiagonalGaussian result = residuals.download(backend);
  const DiagonalGaussian weights = feature_weights.download(backend);
  Array weight_variances = weights.log_sd;
  for (float& value : weight_variances.values) value = std::exp(2 * value);
  for (int row = 0; row < host_features_.row_count(); ++row) {
    for (int column = 0; column < result.mean.columns; ++column) {
      double variance = 0;
      for (const auto [feature, value] : host_features_[row]) {
        result.mean(row, column) += value * weights.mean(feature, column);
        if (!weights.is_point_estimate())
          variance += value * value * weight_variances(feature, column);
      }
      if (variance > 0) {
        float& log_sd = result.log_sd(row, column);
        log_sd = std::log(std::exp(2 * log_sd) + variance) / 2;
      }
    }
  }
  return result;
}

}  // namespace fabia::relational
