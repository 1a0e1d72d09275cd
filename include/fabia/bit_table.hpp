#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "fabia/labels.hpp"

namespace fabia {

/// A binary table, stored as one bit per cell.
class BitTable {
 public:
  static constexpr std::int64_t kMaxColumns = 1 << 24;

  /// A table of zeros. Error messages identify it by `name` and its columns by `labels`.
  BitTable(std::int64_t rows, std::int64_t columns, std::string name = "data", Labels labels = {});

  /// Overwrites complete rows, starting at `first_row`, with row-major cells that are each 0 or 1.
  void set_rows(std::int64_t first_row, std::span<const std::uint8_t> cells);
  void set_rows(std::int64_t first_row, std::span<const float> cells);
  void set_rows(std::int64_t first_row, std::span<const double> cells);

  std::int64_t rows() const { return rows_; }
  int columns() const { return columns_; }
  bool operator()(std::int64_t row, int column) const {
    return words(row)[column / 16] >> (column % 16) & 1;
  }

  /// The fraction of ones, overall and per column.
  double density() const;
  std::vector<float> column_means() const;

  /// Column c of a row is bit c % 16 of its word c / 16. Bits past the last column must stay zero.
  int words_per_row() const { return (columns_ + 15) / 16; }
  const std::uint16_t* words(std::int64_t row) const {
    return words_.data() + row * words_per_row();
  }
  std::uint16_t* words(std::int64_t row) { return words_.data() + row * words_per_row(); }

 private:
  template <class Cell>
  void pack_rows(std::int64_t first_row, std::span<const Cell> cells);

  std::int64_t rows_;
  int columns_;
  std::string name_;
  Labels labels_;
  std::vector<std::uint16_t> words_;
};

}  // namespace fabia
