#include "relational/common/arrays.hpp"

#include <algorithm>

namespace fabia::relational {

Array sample_normal_array(int row_count, int column_count, double sd, random::Key key) {
  Array array(row_count, column_count);
  for (int row = 0; row < row_count; ++row) {
    for (int column = 0; column < column_count; ++column) {
      array(row, column) =
          static_cast<float>(sd) * random::normal<float, std::uint32_t>(key, row, column);
    }
  }
  return array;
}

Array gather_rows(const Array& array, const std::vector<int>& rows) {
  Array result(std::ssize(rows), array.columns);
  for (std::size_t i = 0; i < rows.size(); ++i)
    std::copy_n(&array.values[rows[i] * array.columns], array.columns, &result(i, 0));
  return result;
}

Array gather_columns(const Array& array, const std::vector<int>& columns) {
  Array result(array.rows, std::ssize(columns));
  for (int row = 0; row < result.rows; ++row) {
    for (int i = 0; i < result.columns; ++i) result(row, i) = array(row, columns[i]);
  }
  return result;
}

}  // namespace fabia::relational
