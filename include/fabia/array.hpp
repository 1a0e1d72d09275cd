#pragma once

#include <cstdint>
#include <vector>

namespace fabia {

/// A row-major matrix in host memory.
struct Array {
  Array() = default;
  Array(std::int64_t rows, std::int64_t columns)
      : rows(rows), columns(columns), values(rows * columns) {}

  float& operator()(std::int64_t row, std::int64_t column) {
    return values[row * columns + column];
  }
  float operator()(std::int64_t row, std::int64_t column) const {
    return values[row * columns + column];
  }

  std::int64_t rows = 0;
  std::int64_t columns = 0;
  std::vector<float> values;
};

}  // namespace fabia
