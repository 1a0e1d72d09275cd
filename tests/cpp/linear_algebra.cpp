// The conventions of the host linear algebra: storage order, eigenvalue order and edge cases.
#include "relational/common/linear_algebra.hpp"

#include <cmath>

#include "testing.hpp"

using namespace fabia;
using namespace fabia::relational;
using namespace fabia::testing;

namespace {

HostMatrix make_matrix(int row_count, const std::vector<double>& values) {
  HostMatrix matrix(row_count, values.size() / row_count);
  matrix.values = values;
  return matrix;
}

}  // namespace

TEST(host_products_accept_rectangular_and_empty_matrices) {
  const HostMatrix product = make_matrix(2, {1, 2, 3, 4, 5, 6}) * make_matrix(3, {1, 0, -2});
  CHECK(product.row_count == 2 && product.values == std::vector<double>{-5, -8});
  CHECK((HostMatrix(2, 0) * HostMatrix(0, 3)).values == std::vector<double>(6));
}

TEST(inversion_returns_the_log_determinant_and_rejects_an_indefinite_matrix) {
  const auto [inverse, log_determinant] = invert_positive_definite(make_matrix(2, {4, 2, 2, 3}));
  CHECK(compute_max_difference(inverse.values, {0.375, -0.25, -0.25, 0.5}) < 1e-12);
  CHECK(std::abs(log_determinant - std::log(8)) < 1e-12);
  CHECK_THROWS_AS(invert_positive_definite(make_matrix(2, {1, 2, 2, 1})), Diverged);
}

TEST(eigenvalues_descend_and_null_directions_are_scaled_to_zero) {
  const HostMatrix matrix = make_matrix(3, {1, 0, 1, 0, 5, 0, 1, 0, 1});
  const EigenDecomposition decomposition = decompose_symmetric(matrix);
  CHECK(compute_max_difference(decomposition.eigenvalues, {5, 2, 0}) < 1e-12);
  const HostMatrix root = decomposition.scale_eigenvectors(3, 0.5);
  CHECK(compute_max_difference((root * transpose(root)).values, matrix.values) < 1e-12);
  const HostMatrix whitening = decomposition.scale_eigenvectors(3, -0.5);
  CHECK(compute_max_difference((transpose(whitening) * matrix * whitening).values,
                               {1, 0, 0, 0, 1, 0, 0, 0, 0}) < 1e-12);
  CHECK(decompose_symmetric(HostMatrix()).eigenvalues.empty());
}
