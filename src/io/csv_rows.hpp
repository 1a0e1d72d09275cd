#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fabia::io {

/// Formats row-major `cells` as CSV lines, each number in its shortest round-trip representation.
/// `Number` is std::uint8_t or float.
template <class Number>
std::vector<std::string> format_csv_rows(const Number* cells, std::int64_t row_count,
                                         std::int64_t column_count);

}  // namespace fabia::io
