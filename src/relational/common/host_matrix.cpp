#include "relational/common/host_matrix.hpp"

namespace fabia::relational {

HostMatrix HostMatrix::make_diagonal(int size, double value) {
  return generate(size, size, [&](int row, int column) { return row == column ? value : 0; });
}

HostMatrix HostMatrix::download(Backend& backend, const Matrix& matrix) {
  const Array array = matrix.download(backend);
  HostMatrix result;
  result.row_count = matrix.row_count;
  result.column_count = matrix.column_count;
  result.values.assign(array.values.begin(), array.values.end());
  return result;
}

Array HostMatrix::to_array() const {
  Array array(row_count, column_count);
  array.values.assign(values.begin(), values.end());
  return array;
}

HostMatrix transpose(const HostMatrix& matrix) {
  return HostMatrix::generate(matrix.column_count, matrix.row_count,
                              [&](int row, int column) { return matrix(column, row); });
}

HostMatrix multiply_transposed(Backend& backend, const MatrixView& left, const MatrixView& right) {
  const Matrix product(backend, left.column_count, right.column_count);
  backend.run_once(MultiplyTransposed{left, right, product});
  return HostMatrix::download(backend, product);
}

Matrix multiply(Backend& backend, const MatrixView& left, const HostMatrix& right) {
  const Matrix product(backend, left.row_count, right.column_count);
  backend.run_once(Multiply{left, right.upload(backend), {}, product});
  return product;
}

}  // namespace fabia::relational
