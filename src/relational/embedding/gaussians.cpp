#include "relational/embedding/gaussians.hpp"

#include "relational/common/arrays.hpp"
#include "relational/common/host_matrix.hpp"

namespace fabia::relational {

DiagonalGaussian DiagonalGaussian::select_rows(const std::vector<int>& rows) const {
  return {gather_rows(mean, rows), is_point_estimate() ? Array() : gather_rows(log_sd, rows)};
}

DiagonalGaussian DiagonalGaussian::select_columns(const std::vector<int>& columns) const {
  return {gather_columns(mean, columns),
          is_point_estimate() ? Array() : gather_columns(log_sd, columns)};
}

DeviceGaussian::DeviceGaussian(Backend& backend, const DiagonalGaussian& gaussian)
    : mean{Matrix(backend, gaussian.mean)},
      log_sd{gaussian.is_point_estimate() ? Matrix() : Matrix(backend, gaussian.log_sd)},
      sample(backend, mean.value.row_count, mean.value.column_count) {}

VariationalParameter::VariationalParameter(Backend& backend,
                                           const DiagonalGaussian& initial_posterior,
                                           double prior_sd, float learning_rate_scale)
    : DeviceGaussian(backend, initial_posterior),
      gradient(backend, sample.row_count, sample.column_count),
      prior_precision(
          HostMatrix(1, sample.column_count, 1 / (prior_sd * prior_sd)).upload(backend)),
      learning_rate_scale(learning_rate_scale) {
  mean.allocate_moments(backend);
  if (log_sd.value) log_sd.allocate_moments(backend);
}

DiagonalGaussian VariationalParameter::download(Backend& backend) const {
  return {mean.value.download(backend), log_sd.value.download(backend)};
}

void VariationalParameter::update_prior(Backend& backend) {
  constexpr double kMinPriorVariance = 1e-6;
  const int row_count = sample.row_count, column_count = sample.column_count;
  if (row_count == 0) return;
  const DiagonalGaussian q = download(backend);
  std::vector<double> second_moment_sums(column_count);
  for (int row = 0; row < row_count; ++row) {
    for (int column = 0; column < column_count; ++column) {
      second_moment_sums[column] +=
          q.mean(row, column) * q.mean(row, column) + math::exp(2 * q.log_sd(row, column));
    }
  }
  prior_precision =
      HostMatrix::generate(1, column_count, [&](int, int column) {
        return row_count / (second_moment_sums[column] + kMinPriorVariance * row_count);
      }).upload(backend);
}

}  // namespace fabia::relational
