#include "relational/data/features.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/validation.hpp"
#include "relational/common/arrays.hpp"
#include "relational/common/linear_algebra.hpp"

namespace fabia::relational {

SparseMatrix read_side_features(const std::optional<Data>& data, std::string_view name,
                                int id_count) {
  if (!data) return SparseMatrix(id_count, 0);
  require(data->rows() == id_count, name, " has ", data->rows(), " rows, not ", id_count);
  const int column_count = data->columns();
  std::vector<Entry> entries;
  std::vector<double> centers(column_count), nonzero_counts(column_count);
  std::vector<double> max_magnitudes(column_count);
  for (int row = 0; row < id_count; ++row) {
    data->read(row, entries);
    for (const auto [column, value] : entries) {
      require(std::abs(value) < 1e100, name, "[", row, ", ", column, "] is ", value,
              "; features must be finite and below 1e100 in magnitude, so impute the missing ones, "
              "for example with the column mean");
      centers[column] += value;
      ++nonzero_counts[column];
      max_magnitudes[column] = std::max(max_magnitudes[column], std::abs(value));
    }
  }
  const auto is_dense = [&](int column) { return 2 * nonzero_counts[column] > id_count; };
  std::vector<int> dense_columns;
  for (int column = 0; column < column_count; ++column) {
    if (is_dense(column)) dense_columns.push_back(column);
    centers[column] = is_dense(column) ? centers[column] / id_count : 0;
  }

  SparseMatrix features(0, column_count);
  std::vector<double> row_values(column_count), sums_of_squares(column_count);
  const auto append_entry = [&](int column) {
    const double value =
        (std::exchange(row_values[column], 0) - centers[column]) / max_magnitudes[column];
    if (std::abs(value) <= 1e-11) return;  // rounding error, as in a constant column
    features.entries.push_back({column, static_cast<float>(value)});
    sums_of_squares[column] += value * value;
  };
  for (int row = 0; row < id_count; ++row) {
    data->read(row, entries);
    for (const auto [column, value] : entries) row_values[column] = value;
    for (const int column : dense_columns) append_entry(column);
    for (const Entry& entry : entries) {
      if (!is_dense(entry.column)) append_entry(entry.column);
    }
    features.finish_row();
  }
  return transform_values(features, [&](int, SparseEntry entry) {
    return entry.value * std::sqrt(nonzero_counts[entry.index] / sums_of_squares[entry.index]);
  });
}

SparseMatrix compute_implicit_features(Backend& backend, const SparseMatrix& ratings,
                                       random::Key key) {
  constexpr int kIterationCount = 5;
  constexpr double kRootMeanSquare = 0.3;  // of the result
  const SparseMatrix pattern = transform_values(
      ratings, [&](int row, SparseEntry) { return 1 / std::sqrt(ratings[row].size()); });
  const DeviceCsrMatrix matrix(backend, pattern), transposed(backend, transpose(pattern));

  // Subspace iteration. The basis is orthonormalized in every iteration, and in the last one it is
  // also scaled by the singular values.
  Matrix basis(backend, sample_normal_array(pattern.row_count(), kImplicitFeatureCount, 1, key));
  for (int iteration = 1; iteration <= kIterationCount; ++iteration) {
    const Matrix image = matrix.multiply(backend, transposed.multiply(backend, basis));
    const EigenDecomposition gram = decompose_symmetric(multiply_transposed(backend, image, image));
    const double exponent = iteration < kIterationCount ? -0.5 : -0.25;
    basis = multiply(backend, image, gram.scale_eigenvectors(kImplicitFeatureCount, exponent));
  }

  const Array scores = basis.download(backend);
  const double sum_of_squares =
      std::inner_product(scores.values.begin(), scores.values.end(), scores.values.begin(), 0.0);
  const auto scale =
      static_cast<float>(kRootMeanSquare * std::sqrt(scores.values.size() / sum_of_squares));
  SparseMatrix features(0, kImplicitFeatureCount);
  for (int row = 0; row < pattern.row_count(); ++row) {
    for (int column = 0; column < kImplicitFeatureCount; ++column)
      features.entries.push_back({column, scale * scores(row, column)});
    features.finish_row();
  }
  return features;
}

}  // namespace fabia::relational
