// Row-major matrices of doubles in host memory, for statistics and small parameter tables.
#pragma once

#include <vector>

#include "backend/storage.hpp"

namespace fabia::relational {

struct HostMatrix {
  HostMatrix() = default;
  HostMatrix(int row_count, int column_count, double value = 0)
      : row_count(row_count),
        column_count(column_count),
        values(std::size_t{1} * row_count * column_count, value) {}

  /// Sets each element to `get_element(row, column)`.
  template <class GetElement>
  static HostMatrix generate(int row_count, int column_count, GetElement get_element) {
    HostMatrix result(row_count, column_count);
    for (int row = 0; row < row_count; ++row) {
      for (int column = 0; column < column_count; ++column)
        result(row, column) = get_element(row, column);
    }
    return result;
  }
  static HostMatrix make_diagonal(int size, double value);
  static HostMatrix download(Backend& backend, const Matrix& matrix);

  double& operator()(int row, int column) {
    return values[std::size_t{1} * row * column_count + column];
  }
  double operator()(int row, int column) const {
    return values[std::size_t{1} * row * column_count + column];
  }

  bool empty() const { return values.empty(); }
  /// Rounds to single precision, as does `upload`.
  Array to_array() const;
  Matrix upload(Backend& backend) const { return Matrix(backend, to_array()); }

  int row_count = 0;
  int column_count = 0;
  std::vector<double> values;
};

HostMatrix transpose(const HostMatrix& matrix);

/// Computes left.T @ right on the backend, and downloads it.
HostMatrix multiply_transposed(Backend& backend, const MatrixView& left, const MatrixView& right);
/// Uploads `right`, and computes left @ right on the backend.
Matrix multiply(Backend& backend, const MatrixView& left, const HostMatrix& right);

}  // namespace fabia::relational
