// Constructors of single-precision host arrays.
#pragma once

#include <vector>

#include "core/random.hpp"
#include "fabia/array.hpp"

namespace fabia::relational {

/// Returns an array with independent N(0, sd^2) elements.
Array sample_normal_array(int row_count, int column_count, double sd, random::Key key);
Array gather_rows(const Array& array, const std::vector<int>& rows);
Array gather_columns(const Array& array, const std::vector<int>& columns);

}  // namespace fabia::relational
