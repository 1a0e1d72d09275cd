// Products and decompositions of host matrices, on the calling thread.
#pragma once

#include <vector>

#include "relational/common/host_matrix.hpp"

namespace fabia::relational {

HostMatrix operator*(const HostMatrix& left, const HostMatrix& right);

struct MatrixInverse {
  HostMatrix inverse;
  double log_determinant;  // of the original matrix
};

/// Throws Diverged if the symmetric `matrix` is not positive definite.
MatrixInverse invert_positive_definite(const HostMatrix& matrix);

struct EigenDecomposition {
  /// Returns the first `count` eigenvectors, each multiplied by its eigenvalue raised to
  /// `exponent`. A negligible eigenvalue gives a column of zeros.
  HostMatrix scale_eigenvectors(int count, double exponent) const;

  std::vector<double> eigenvalues;  // in descending order
  HostMatrix eigenvectors;          // one per column
};

EigenDecomposition decompose_symmetric(const HostMatrix& matrix);

}  // namespace fabia::relational
