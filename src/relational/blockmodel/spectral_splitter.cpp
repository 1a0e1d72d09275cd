#include "relational/blockmodel/spectral_splitter.hpp"

#include <algorithm>
#include <cmath>

#include "relational/blockmodel/responsibilities.hpp"

namespace fabia::relational {

SpectralSplitter::SpectralSplitter(const SparseMatrix& matrix) {
  // Adding the mean to every degree keeps low-degree rows from dominating the singular vector.
  const auto entry_count = static_cast<double>(matrix.entries.size());
  std::vector<double> column_degrees(matrix.column_count, entry_count / matrix.column_count);
  for (const SparseEntry& entry : matrix.entries) ++column_degrees[entry.index];
  const auto get_row_degree = [&](int row) {
    return matrix[row].size() + entry_count / matrix.row_count();
  };
  normalized_matrix_ = transform_values(matrix, [&](int row, SparseEntry entry) {
    return entry.value / std::sqrt(get_row_degree(row) * column_degrees[entry.index]);
  });
  for (int row = 0; row < matrix.row_count(); ++row)
    degree_vector_.push_back(
        static_cast<float>(matrix[row].size() / std::sqrt(get_row_degree(row))));
}

// By power iteration on A A', where A holds the rows of `members`.
std::vector<float> SpectralSplitter::compute_singular_vector(std::span<const int> members,
                                                             random::Key key) const {
  constexpr int kIterationCount = 15;
  std::vector<float> estimate, image(normalized_matrix_.column_count);
  for (const int row : members)
    estimate.push_back(random::normal<float, std::uint32_t>(key, row, 0));
  const auto deflate_and_normalize = [&] {
    double dot_product = 0, degree_squared_norm = 1e-30, squared_norm = 1e-30;
    for (std::size_t i = 0; i < members.size(); ++i) {
      const float degree = degree_vector_[members[i]];
      dot_product += estimate[i] * degree;
      degree_squared_norm += degree * degree;
      squared_norm += estimate[i] * estimate[i];
    }
    for (std::size_t i = 0; i < members.size(); ++i) {
      const double projection = dot_product / degree_squared_norm * degree_vector_[members[i]];
      estimate[i] = static_cast<float>((estimate[i] - projection) / std::sqrt(squared_norm));
    }
  };
  for (int iteration = 0; iteration < kIterationCount; ++iteration) {
    deflate_and_normalize();
    std::ranges::fill(image, 0);
    for (std::size_t i = 0; i < members.size(); ++i) {
      for (const auto [column, value] : normalized_matrix_[members[i]])
        image[column] += value * estimate[i];
    }
    for (std::size_t i = 0; i < members.size(); ++i) {
      float sum = 0;  // omits the diagonal of A A'
      for (const auto [column, value] : normalized_matrix_[members[i]])
        sum += value * (image[column] - value * estimate[i]);
      estimate[i] = sum;
    }
  }
  deflate_and_normalize();
  return estimate;
}

Array SpectralSplitter::split_blocks(Backend& backend, const Array& responsibilities,
                                     random::Key key) const {
  constexpr double kCyclesPerEntry = 100;
  const int block_count = static_cast<int>(responsibilities.columns);
  const std::vector<int> labels = compute_labels(responsibilities);
  const CsrMatrix<int> members(
      block_count, labels.size(), labels.size(), [&](auto row) { return labels[row]; },
      [](auto row) { return static_cast<int>(row); });
  Array result(responsibilities.rows, 2 * block_count);
  const double cycles = kCyclesPerEntry * normalized_matrix_.entries.size();
  backend.run_host_tasks(block_count, cycles, [&](int block) {
    const std::vector<float> singular_vector = compute_singular_vector(members[block], key);
    for (std::size_t i = 0; i < singular_vector.size(); ++i)
      result(members[block][i], singular_vector[i] < 0 ? block + block_count : block) = 1;
  });
  return result;
}

}  // namespace fabia::relational
