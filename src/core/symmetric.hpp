// Symmetric matrices, stored as their lower triangle, row by row.
#pragma once

#include "core/inline.hpp"

namespace fabia {

/// Returns the index of entry (i, j). The index of (n, 0) is the size of an n x n matrix.
FABIA_INLINE constexpr int get_triangular_index(int i, int j) {
  return i > j ? i * (i + 1) / 2 + j : j * (j + 1) / 2 + i;
}

/// Inverts a positive definite matrix in place, by the sweep operator. `entry(index)` is a
/// reference, and `visit_pivot(pivot)` receives the factors of the determinant.
template <class Entry, class VisitPivot>
FABIA_INLINE void invert_packed(int size, Entry entry, VisitPivot visit_pivot) {
  for (int k = 0; k < size; ++k) {
    visit_pivot(entry(get_triangular_index(k, k)));
    const auto inverse = 1.0f / entry(get_triangular_index(k, k));
    for (int i = 0; i < size; ++i) {
      if (i == k) continue;
      const auto factor = entry(get_triangular_index(i, k)) * inverse;
      const int row = get_triangular_index(i, 0);
      for (int j = 0; j < k && j <= i; ++j)
        entry(row + j) -= factor * entry(get_triangular_index(k, 0) + j);
      for (int j = k + 1; j <= i; ++j)
        entry(row + j) -= factor * entry(get_triangular_index(j, 0) + k);
    }
    for (int i = 0; i < size; ++i) entry(get_triangular_index(i, k)) *= inverse;
    entry(get_triangular_index(k, k)) = -inverse;
  }
  for (int index = 0; index < get_triangular_index(size, 0); ++index) entry(index) = -entry(index);
}

}  // namespace fabia
