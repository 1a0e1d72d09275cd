#pragma once

#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace fabia {

/// Compressed sparse rows in host memory. Row r is `entries[row_offsets[r]:row_offsets[r + 1]]`.
template <class T, class Offset = std::int64_t>
struct CsrMatrix {
  CsrMatrix() = default;
  /// All rows are empty.
  CsrMatrix(int row_count, int column_count)
      : row_offsets(row_count + 1), column_count(column_count) {}
  /// Stable counting sort: puts `get_entry(i)` in row `get_row(i)` for each i < `entry_count`.
  template <class GetRow, class GetEntry>
  CsrMatrix(int row_count, int column_count, std::size_t entry_count, GetRow get_row,
            GetEntry get_entry)
      : row_offsets(row_count + 1), entries(entry_count), column_count(column_count) {
    for (std::size_t i = 0; i < entry_count; ++i) ++row_offsets[get_row(i)];
    std::partial_sum(row_offsets.begin(), row_offsets.end(), row_offsets.begin());
    for (std::size_t i = entry_count; i-- > 0;) entries[--row_offsets[get_row(i)]] = get_entry(i);
  }

  int row_count() const { return static_cast<int>(row_offsets.size()) - 1; }
  std::span<const T> operator[](int row) const {
    return {entries.data() + row_offsets[row], entries.data() + row_offsets[row + 1]};
  }
  std::span<T> operator[](int row) {
    return {entries.data() + row_offsets[row], entries.data() + row_offsets[row + 1]};
  }
  /// Appends a row that consists of the entries added since the previous row.
  void finish_row() { row_offsets.push_back(static_cast<Offset>(entries.size())); }

  std::vector<Offset> row_offsets = {0};
  std::vector<T> entries;
  int column_count = 0;
};

}  // namespace fabia
