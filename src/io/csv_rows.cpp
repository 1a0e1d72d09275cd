#include "io/csv_rows.hpp"

#include <algorithm>
#include <charconv>
#include <span>

namespace fabia::io {

template <class Number>
std::vector<std::string> format_csv_rows(const Number* cells, std::int64_t row_count,
                                         std::int64_t column_count) {
  constexpr int kMaxNumberLength = 19;
  std::vector<std::string> lines(row_count);
  std::vector<char> line((kMaxNumberLength + 1) * column_count + 1);
  for (std::int64_t row = 0; row < row_count; ++row) {
    char* end = line.data();
    for (const Number cell : std::span(cells + row * column_count, column_count)) {
      end = std::to_chars(end, end + kMaxNumberLength, cell).ptr;
      *end++ = ',';
    }
    lines[row].assign(line.data(), std::max(line.data(), end - 1)).push_back('\n');
  }
  return lines;
}

template std::vector<std::string> format_csv_rows(const std::uint8_t*, std::int64_t, std::int64_t);
template std::vector<std::string> format_csv_rows(const float*, std::int64_t, std::int64_t);

}  // namespace fabia::io
