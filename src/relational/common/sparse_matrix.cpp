#include "relational/common/sparse_matrix.hpp"

#include <algorithm>
#include <iterator>

namespace fabia::relational {

SparseMatrix get_sparsity_pattern(const SparseMatrix& matrix) {
  return transform_values(matrix, [](int, SparseEntry) { return 1; });
}

double sum_squared_values(const SparseMatrix& matrix) {
  double sum = 0;
  for (const SparseEntry& entry : matrix.entries) sum += entry.value * entry.value;
  return sum;
}

SparseMatrix transpose(const SparseMatrix& matrix) {
  const auto& entries = matrix.entries;
  std::vector<int> entry_rows(entries.size());
  for (int row = 0; row < matrix.row_count(); ++row)
    std::fill_n(entry_rows.begin() + matrix.row_offsets[row], matrix[row].size(), row);
  return SparseMatrix(
      matrix.column_count, matrix.row_count(), entries.size(),
      [&](auto i) { return entries[i].index; },
      [&](auto i) { return SparseEntry{entry_rows[i], entries[i].value}; });
}

SparseMatrix concatenate_columns(const SparseMatrix& left, const SparseMatrix& right) {
  const int left_column_count = left.column_count;
  SparseMatrix result(0, left_column_count + right.column_count);
  for (int row = 0; row < left.row_count(); ++row) {
    std::ranges::copy(left[row], std::back_inserter(result.entries));
    for (const auto [column, value] : right[row])
      result.entries.push_back({left_column_count + column, value});
    result.finish_row();
  }
  return result;
}

DeviceCsrMatrix::DeviceCsrMatrix(Backend& backend, const SparseMatrix& matrix)
    : row_count_(matrix.row_count()),
      row_offsets_(backend, matrix.row_offsets),
      entries_(backend, matrix.entries) {
  static_cast<SparseView&>(*this) = {row_offsets_.data(), entries_.data(),
                                     std::ssize(matrix.entries)};
}

Matrix DeviceCsrMatrix::multiply(Backend& backend, const MatrixView& dense) const {
  const Matrix product(backend, row_count_, dense.column_count);
  backend.run_once(MultiplySparse{*this, dense, product});
  return product;
}

}  // namespace fabia::relational
