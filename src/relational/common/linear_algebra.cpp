// The only file that includes Eigen, which is slow to compile.
#include "relational/common/linear_algebra.hpp"

// Fixed block sizes, so that the order of summation does not depend on the processor's caches.
#define EIGEN_NO_CPUID

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <cmath>
#include <iterator>

#include "core/validation.hpp"

namespace fabia::relational {
namespace {

// Eigen is column-major, so it sees the transpose of a HostMatrix. Using only this one type also
// minimizes the number of template instantiations.
Eigen::MatrixXd to_eigen_transposed(const HostMatrix& matrix) {
  return Eigen::MatrixXd::Map(matrix.values.data(), matrix.column_count, matrix.row_count);
}

HostMatrix from_eigen_transposed(const Eigen::MatrixXd& matrix) {
  return HostMatrix::generate(matrix.cols(), matrix.rows(),
                              [&](int row, int column) { return matrix(column, row); });
}

}  // namespace

HostMatrix operator*(const HostMatrix& left, const HostMatrix& right) {
  return from_eigen_transposed(to_eigen_transposed(right) * to_eigen_transposed(left));
}

MatrixInverse invert_positive_definite(const HostMatrix& matrix) {
  const int size = matrix.row_count;
  const Eigen::LLT<Eigen::MatrixXd> cholesky(to_eigen_transposed(matrix));
  require<Diverged>(cholesky.info() == Eigen::Success, "training diverged: a ", size, " x ", size,
                    " covariance matrix is not positive definite");
  Eigen::MatrixXd inverse = Eigen::MatrixXd::Identity(size, size);
  cholesky.solveInPlace(inverse);
  double log_determinant = 0;
  for (int i = 0; i < size; ++i) log_determinant += 2 * std::log(cholesky.matrixLLT()(i, i));
  return {from_eigen_transposed(inverse), log_determinant};
}

EigenDecomposition decompose_symmetric(const HostMatrix& matrix) {
  const int size = matrix.row_count;
  if (size == 0) return {};  // Eigen does not accept an empty matrix
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(to_eigen_transposed(matrix));
  const Eigen::VectorXd& ascending = solver.eigenvalues();
  return {{std::reverse_iterator(ascending.data() + size), std::reverse_iterator(ascending.data())},
          HostMatrix::generate(size, size, [&](int row, int column) {
            return solver.eigenvectors()(row, size - 1 - column);
          })};
}

HostMatrix EigenDecomposition::scale_eigenvectors(int count, double exponent) const {
  constexpr double kMinRelativeEigenvalue = 1e-7;
  std::vector<double> scales;
  for (const double eigenvalue : eigenvalues) {
    const bool is_significant =
        eigenvalue > 0 && eigenvalue > kMinRelativeEigenvalue * eigenvalues[0];
    scales.push_back(is_significant ? std::pow(eigenvalue, exponent) : 0);
  }
  return HostMatrix::generate(eigenvectors.row_count, count, [&](int row, int column) {
    return eigenvectors(row, column) * scales[column];
  });
}

}  // namespace fabia::relational
