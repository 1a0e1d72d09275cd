#include "fabia/bit_table.hpp"

#include <algorithm>
#include <bit>
#include <concepts>
#include <cstring>

#include "core/resource_limits.hpp"
#include "core/validation.hpp"
#include "core/value_validation.hpp"

namespace fabia {
namespace {

static_assert(std::endian::native == std::endian::little);

/// Packs 16 bytes of 0 or 1. Any other byte sets a bit in `invalid_bits`.
std::uint16_t pack_word(const std::uint8_t* cells, std::uint64_t& invalid_bits) {
  std::uint64_t chunks[2];
  std::memcpy(chunks, cells, sizeof chunks);
  invalid_bits |= (chunks[0] | chunks[1]) & 0xfefefefefefefefeu;
  const auto gather = [](std::uint64_t bytes) { return bytes * 0x0102040810204080u >> 56; };
  return gather(chunks[0]) | gather(chunks[1]) << 8;
}

/// Returns whether every byte was 0 or 1.
bool pack_bytes(const std::uint8_t* cells, int column_count, std::uint16_t* words) {
  std::uint64_t invalid_bits = 0;
  for (; column_count >= 16; column_count -= 16, cells += 16)
    *words++ = pack_word(cells, invalid_bits);
  unsigned last_word = 0;
  for (int column = 0; column < column_count; ++column) {
    invalid_bits |= cells[column] > 1;
    last_word |= (cells[column] & 1) << column;
  }
  if (column_count > 0) *words = last_word;
  return invalid_bits == 0;
}

const std::uint8_t* convert_to_bytes(const std::uint8_t* cells, std::vector<std::uint8_t>&) {
  return cells;
}

/// Maps values other than 0 and 1 to 2.
template <std::floating_point Cell>
const std::uint8_t* convert_to_bytes(const Cell* cells, std::vector<std::uint8_t>& buffer) {
  std::transform(cells, cells + buffer.size(), buffer.begin(),
                 [](Cell cell) { return 2 * (cell != 0) - (cell == 1); });
  return buffer.data();
}

}  // namespace

BitTable::BitTable(std::int64_t rows, std::int64_t columns, std::string name, Labels labels)
    : rows_(rows),
      columns_(static_cast<int>(columns)),
      name_(std::move(name)),
      labels_(std::move(labels)) {
  require_shape(name_, rows, columns);
  require_memory(2.0 * rows * words_per_row(),
                 concat(name_, " of ", rows, " x ", columns, " cells"));
  words_.resize(rows * words_per_row());
}

template <class Cell>
void BitTable::pack_rows(std::int64_t first_row, std::span<const Cell> cells) {
  const std::int64_t count = std::ssize(cells) / columns_;
  require(count * columns_ == std::ssize(cells), cells.size(), " cells do not make whole rows of ",
          columns_, " columns");
  require(first_row >= 0 && first_row <= rows_ - count, count, " rows from row ", first_row,
          " do not fit in the ", rows_, " rows of ", name_);
  std::vector<std::uint8_t> buffer(columns_);
  for (std::int64_t row = 0; row < count; ++row) {
    const Cell* const source = cells.data() + row * columns_;
    if (pack_bytes(convert_to_bytes(source, buffer), columns_, words(first_row + row))) continue;
    const Cell* const invalid_cell =
        std::find_if(source, source + columns_, [](Cell c) { return c != 0 && c != 1; });
    throw_invalid_binary({name_, labels_}, first_row + row,
                         {invalid_cell - source, static_cast<double>(*invalid_cell)});
  }
}

void BitTable::set_rows(std::int64_t first_row, std::span<const std::uint8_t> cells) {
  pack_rows(first_row, cells);
}
void BitTable::set_rows(std::int64_t first_row, std::span<const float> cells) {
  pack_rows(first_row, cells);
}
void BitTable::set_rows(std::int64_t first_row, std::span<const double> cells) {
  pack_rows(first_row, cells);
}

double BitTable::density() const {
  std::int64_t ones = 0;
  for (const std::uint16_t word : words_) ones += std::popcount(word);
  return static_cast<double>(ones) / rows_ / columns_;
}

std::vector<float> BitTable::column_means() const {
  std::vector<std::int64_t> counts(columns_);
  for (std::int64_t row = 0; row < rows_; ++row) {
    for (int word = 0; word < words_per_row(); ++word) {
      for (unsigned bits = words(row)[word]; bits; bits &= bits - 1) {
        ++counts[16 * word + std::countr_zero(bits)];
      }
    }
  }
  std::vector<float> means(columns_);
  std::ranges::transform(counts, means.begin(),
                         [&](std::int64_t count) { return static_cast<double>(count) / rows_; });
  return means;
}

}  // namespace fabia
