#include "relational/embedding/linear_factors.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/validation.hpp"
#include "relational/common/arrays.hpp"
#include "relational/common/linear_algebra.hpp"

namespace fabia::relational {
namespace {

constexpr double kInitialPriorVariance = 0.1;
constexpr double kScatterJitter = 1e-3;  // keeps a prior's covariance invertible
constexpr double kRidgePenalty = 2;
/// A dimension is pruned if it explains less than this fraction of the noise variance.
constexpr double kMinExplainedFraction = 1e-4;

int get_triangle_size(int size) { return get_triangular_index(size, 0); }

SparseMatrix append_intercept_column(const SparseMatrix& features) {
  const int row_count = features.row_count();
  return concatenate_columns(features, SparseMatrix(row_count, 1, row_count, std::identity(),
                                                    [](auto) { return SparseEntry{0, 1}; }));
}

HostMatrix compute_ridge_gram(const SparseMatrix& features) {
  HostMatrix gram = HostMatrix::make_diagonal(features.column_count, kRidgePenalty);
  for (int row = 0; row < features.row_count(); ++row) {
    for (const SparseEntry& a : features[row]) {
      for (const SparseEntry& b : features[row]) gram(a.index, b.index) += a.value * b.value;
    }
  }
  return gram;
}

/// Maps an index into (factors, bias) to one into z = (factors, 1, bias).
int skip_constant_index(int index, int rank) { return index < rank ? index : rank + 1; }

/// Exchanges the last two indices of z, so that an item's bias multiplies a user's 1.
int swap_bias_index(int index, int rank) { return index < rank ? index : 2 * rank + 1 - index; }

}  // namespace

LinearFactors::LinearFactors(Backend& backend, const SparseMatrix& user_features,
                             const SparseMatrix& item_features, int rank, random::Key key)
    : backend_(backend), rank_(rank) {
  backend.require_memory(
      5 * Matrix::estimate_bytes(user_features.row_count() + item_features.row_count(),
                                 get_triangle_size(rank + 2)),
      concat("factors of rank ", rank));
  users_ = create_table(user_features, key + 1);
  items_ = create_table(item_features, key + 2);
}

LinearFactors::FactorTable LinearFactors::create_table(const SparseMatrix& side_features,
                                                       random::Key key) const {
  const SparseMatrix features = append_intercept_column(side_features);
  const int row_count = features.row_count(), width = rank_ + 2;
  Array means = sample_normal_array(row_count, width, 0.1, key);
  Array second_moments(row_count, get_triangle_size(width));
  for (int row = 0; row < row_count; ++row) {
    means(row, rank_) = 1;
    means(row, rank_ + 1) = 0;
    for (int i = 0; i < width; ++i) {
      for (int j = 0; j <= i; ++j)
        second_moments(row, get_triangular_index(i, j)) = means(row, i) * means(row, j);
    }
  }
  FactorTable table{
      .row_count = row_count,
      .features = {backend_, features},
      .transposed_features = {backend_, transpose(features)},
      .inverse_feature_gram = invert_positive_definite(compute_ridge_gram(features)).inverse,
      .ones = HostMatrix(row_count, 1, 1).upload(backend_),
      .means = {backend_, means},
      .second_moments = {backend_, second_moments},
      .feature_weights = HostMatrix(features.column_count, rank_ + 1),
      .prior_covariance = HostMatrix::make_diagonal(rank_ + 1, kInitialPriorVariance)};
  allocate_workspace(table);
  return table;
}

void LinearFactors::allocate_workspace(FactorTable& table) const {
  const int width = rank_ + 2, triangle_size = get_triangle_size(width);
  const auto allocate_rows = [&](int size) { return Matrix(backend_, table.row_count, size); };
  const auto allocate_columns = [&](int size) { return Matrix(backend_, size, table.row_count); };
  table.statistics = {allocate_rows(triangle_size), allocate_rows(width), allocate_rows(width - 1)};
  table.transposed_statistics = {allocate_columns(triangle_size), allocate_columns(width),
                                 allocate_columns(width - 1)};
  table.transposed_means = allocate_columns(width);
  table.transposed_second_moments = allocate_columns(triangle_size);
  table.diagnostics = allocate_columns(SolveFactors::kDiagnosticCount);
}

void LinearFactors::set_ratings(const SparseMatrix& ratings) {
  const auto upload_ratings = [&](FactorTable& table, const SparseMatrix& matrix) {
    table.ratings = DeviceCsrMatrix(backend_, matrix);
    table.rating_pattern = DeviceCsrMatrix(backend_, get_sparsity_pattern(matrix));
  };
  upload_ratings(users_, ratings);
  upload_ratings(items_, transpose(ratings));
  rating_count_ = static_cast<double>(ratings.entries.size());
  rating_sum_of_squares_ = sum_squared_values(ratings);
}

LinearFactors::SolveResult LinearFactors::solve_factors(FactorTable& table,
                                                        const FactorTable& other_table) const {
  const HostMatrix precision = invert_positive_definite(table.prior_covariance).inverse;
  std::vector<float> packed_precision;
  for (int i = 0; i <= rank_; ++i) {
    for (int j = 0; j <= i; ++j) packed_precision.push_back(static_cast<float>(precision(i, j)));
  }
  const Buffer prior_precision(backend_, packed_precision);
  const Matrix natural_weights = (table.feature_weights * precision).upload(backend_);
  backend_.run_repeated(1, [&] {
    const SufficientStatistics &rows = table.statistics, &columns = table.transposed_statistics;
    backend_.run(
        MultiplySparse{table.rating_pattern, other_table.second_moments, rows.moment_sums});
    backend_.run(MultiplySparse{table.ratings, other_table.means, rows.rating_sums});
    backend_.run(MultiplySparse{table.features, natural_weights, rows.prior_natural_means});
    backend_.run(Transpose{rows.moment_sums, columns.moment_sums});
    backend_.run(Transpose{rows.rating_sums, columns.rating_sums});
    backend_.run(Transpose{rows.prior_natural_means, columns.prior_natural_means});
    backend_.run(SolveFactors{columns.moment_sums, columns.rating_sums, columns.prior_natural_means,
                              prior_precision.data(), static_cast<float>(1 / noise_variance_),
                              table.transposed_means, table.transposed_second_moments,
                              table.diagnostics});
    backend_.run(Transpose{table.transposed_means, table.means});
    backend_.run(Transpose{table.transposed_second_moments, table.second_moments});
  });
  const Array diagnostics = table.diagnostics.download(backend_);
  SolveResult result{};
  for (int row = 0; row < table.row_count; ++row) {
    result.squared_error += diagnostics(SolveFactors::kSquaredError, row);
    // The log(2 pi) terms of the entropy and of the log prior cancel.
    result.entropy += (rank_ + 1 - diagnostics(SolveFactors::kLogDeterminant, row)) / 2;
  }
  return result;
}

double LinearFactors::evaluate_prior(FactorTable& table, bool updates_prior) const {
  const int size = rank_ + 1;
  const auto to_z_index = [&](int index) { return skip_constant_index(index, rank_); };
  const HostMatrix moment_sums = multiply_transposed(backend_, table.ones, table.second_moments);
  const HostMatrix z_products =
      HostMatrix::download(backend_, table.transposed_features.multiply(backend_, table.means));
  const HostMatrix products =
      HostMatrix::generate(z_products.row_count, size,
                           [&](int feature, int i) { return z_products(feature, to_z_index(i)); });
  if (updates_prior) table.feature_weights = table.inverse_feature_gram * products;
  // The scatter about the prior means, including the ridge penalty. The formula holds for the
  // ridge solution, and for the initial weights of zero.
  const HostMatrix explained = transpose(table.feature_weights) * products;
  const HostMatrix scatter = HostMatrix::generate(size, size, [&](int i, int j) {
    return moment_sums(0, get_triangular_index(to_z_index(i), to_z_index(j))) -
           (explained(i, j) + explained(j, i)) / 2;
  });
  if (updates_prior) {
    table.prior_covariance = HostMatrix::generate(size, size, [&](int i, int j) {
      return (scatter(i, j) + (i == j ? kScatterJitter : 0)) / table.row_count;
    });
  }
  const auto [precision, log_determinant] = invert_positive_definite(table.prior_covariance);
  const double trace = std::inner_product(precision.values.begin(), precision.values.end(),
                                          scatter.values.begin(), 0.0);
  return -(table.row_count * log_determinant + trace) / 2;
}

double LinearFactors::run_iteration(bool updates_priors) {
  double bound = solve_factors(users_, items_).entropy;
  const auto [squared_error, item_entropy] = solve_factors(items_, users_);
  const double mean_squared_error = (rating_sum_of_squares_ + squared_error) / rating_count_;
  if (updates_priors) noise_variance_ = std::max(kMinNoiseVariance, mean_squared_error);
  bound += item_entropy + evaluate_prior(users_, updates_priors) +
           evaluate_prior(items_, updates_priors);
  return bound / rating_count_ +
         compute_gaussian_log_likelihood(mean_squared_error, noise_variance_);
}

void LinearFactors::transform_factors(FactorTable& table, const HostMatrix& transform) const {
  // The packed E[z z'] transforms linearly too.
  HostMatrix moment_transform(get_triangle_size(transform.column_count),
                              get_triangle_size(transform.row_count));
  for (int i = 0; i < transform.row_count; ++i) {
    for (int j = 0; j <= i; ++j) {
      for (int k = 0; k < transform.column_count; ++k) {
        for (int l = 0; l < transform.column_count; ++l) {
          moment_transform(get_triangular_index(k, l), get_triangular_index(i, j)) +=
              transform(i, k) * transform(j, l);
        }
      }
    }
  }
  table.means = multiply(backend_, table.means, transpose(transform));
  table.second_moments = multiply(backend_, table.second_moments, moment_transform);
}

void LinearFactors::prune_dimensions() {
  const int constant_index = rank_, bias_index = rank_ + 1;
  const std::array tables{&users_, &items_};
  std::array<HostMatrix, 2> centers, covariances;  // of the factors' means, in each table
  for (int side = 0; side < 2; ++side) {
    const HostMatrix sums = multiply_transposed(backend_, tables[side]->means, tables[side]->means);
    const double row_count = tables[side]->row_count;
    centers[side] = HostMatrix::generate(
        rank_, 1, [&](int i, int) { return sums(i, constant_index) / row_count; });
    covariances[side] = HostMatrix::generate(rank_, rank_, [&](int i, int j) {
      return sums(i, j) / row_count - centers[side](i, 0) * centers[side](j, 0);
    });
  }
  // The eigenvalues are the variances that the singular directions of the centered u . v explain.
  const HostMatrix root = decompose_symmetric(covariances[0]).scale_eigenvectors(rank_, 0.5);
  const EigenDecomposition directions =
      decompose_symmetric(transpose(root) * covariances[1] * root);
  const std::vector<double>& variances = directions.eigenvalues;
  const int new_rank = static_cast<int>(std::ranges::count_if(variances, [&](double variance) {
    return variance > std::max(kMinExplainedFraction * noise_variance_, 1e-6 * variances[0]);
  }));
  if (new_rank == rank_) return;

  const std::array projections{
      transpose(covariances[1] * root * directions.scale_eigenvectors(new_rank, -0.75)),
      transpose(root * directions.scale_eigenvectors(new_rank, -0.25))};
  const double center_product = (transpose(centers[0]) * centers[1])(0, 0);
  for (int side = 0; side < 2; ++side) {
    // The factors are centered and projected, and the biases absorb the effect of the centers.
    const HostMatrix projected_center = projections[side] * centers[side];
    HostMatrix transform(new_rank + 2, rank_ + 2);
    for (int i = 0; i < new_rank; ++i) {
      for (int j = 0; j < rank_; ++j) transform(i, j) = projections[side](i, j);
      transform(i, constant_index) = -projected_center(i, 0);
    }
    transform(new_rank, constant_index) = 1;
    for (int j = 0; j < rank_; ++j) transform(new_rank + 1, j) = centers[1 - side](j, 0);
    transform(new_rank + 1, constant_index) = -center_product / 2;
    transform(new_rank + 1, bias_index) = 1;
    transform_factors(*tables[side], transform);
  }
  rank_ = new_rank;
  for (FactorTable* const table : tables) {
    allocate_workspace(*table);
    evaluate_prior(*table, true);
  }
}

BilinearScorer LinearFactors::create_scorer(bool with_moments) const {
  BilinearScorer scorer{users_.means.download(backend_), items_.means.download(backend_)};
  for (int item = 0; item < scorer.right.rows; ++item)
    std::swap(scorer.right(item, rank_), scorer.right(item, rank_ + 1));
  if (!with_moments) return scorer;
  scorer.left_moments = users_.second_moments.download(backend_);
  const Array moments = scorer.right_moments = items_.second_moments.download(backend_);
  for (int item = 0; item < moments.rows; ++item) {
    for (int i = 0; i < rank_ + 2; ++i) {
      for (int j = 0; j <= i; ++j) {
        // A packed off-diagonal element occurs twice in the full dot product.
        const int source =
            get_triangular_index(swap_bias_index(i, rank_), swap_bias_index(j, rank_));
        scorer.right_moments(item, get_triangular_index(i, j)) =
            (j < i ? 2 : 1) * moments(item, source);
      }
    }
  }
  return scorer;
}

}  // namespace fabia::relational
