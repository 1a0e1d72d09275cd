// Sparse matrices of floats, in host memory and in backend memory.
#pragma once

#include "backend/storage.hpp"
#include "core/csr_matrix.hpp"

namespace fabia::relational {

using SparseMatrix = CsrMatrix<SparseEntry>;

/// Returns a copy of `matrix` whose entries have the values `get_value(row, entry)`.
template <class GetValue>
SparseMatrix transform_values(const SparseMatrix& matrix, GetValue get_value) {
  SparseMatrix result = matrix;
  for (int row = 0; row < result.row_count(); ++row) {
    for (SparseEntry& entry : result[row]) entry.value = static_cast<float>(get_value(row, entry));
  }
  return result;
}

/// Returns a copy of `matrix` whose entries are all 1.
SparseMatrix get_sparsity_pattern(const SparseMatrix& matrix);
double sum_squared_values(const SparseMatrix& matrix);
SparseMatrix transpose(const SparseMatrix& matrix);
SparseMatrix concatenate_columns(const SparseMatrix& left, const SparseMatrix& right);

/// A sparse view that owns its backend memory. Copies share the memory.
class DeviceCsrMatrix : public SparseView {
 public:
  DeviceCsrMatrix() = default;
  DeviceCsrMatrix(Backend& backend, const SparseMatrix& matrix);

  /// Computes this @ dense into a new matrix.
  Matrix multiply(Backend& backend, const MatrixView& dense) const;

 private:
  int row_count_ = 0;
  Buffer<std::int64_t> row_offsets_;
  Buffer<SparseEntry> entries_;
};

}  // namespace fabia::relational
