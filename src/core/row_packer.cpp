#include "core/row_packer.hpp"

#include <algorithm>
#include <cmath>

#include "core/value_validation.hpp"

namespace fabia {
namespace {

/// SplitMix64: Threefry would dominate the cost per cell.
double sample_uniform(random::Key key, std::int64_t column) {
  return random::to_unit_interval(random::mix(key + 0x9e3779b97f4a7c15u * column));
}

}  // namespace

void RowPacker::read_row(std::int64_t row) {
  if (data_.bits() && groups_.empty()) {
    packed_ = data_.bits()->words(row);
    return;
  }
  read_binary_row(data_, groups_, row, entries_);
  has_missing_ = has_probabilities_ = false;
  for (const Entry& entry : entries_) {
    has_missing_ |= std::isnan(entry.value);
    has_probabilities_ |= entry.value < 1;
  }
}

void RowPacker::sample_binary_values(random::Key key) {
  if (!has_probabilities_) return;
  key = random::derive_key(key, compute_hash(entries_));
  const auto sample_cell = [&](Entry& cell) {
    if (!std::isnan(cell.value)) cell.value = sample_uniform(key, cell.column) < cell.value;
  };
  auto next = entries_.begin();
  for (const Group group : groups_) {
    const std::span<Entry> cells = select_group_entries(group, std::span(next, entries_.end()));
    for (; &*next != cells.data(); ++next) sample_cell(*next);
    next += std::ssize(cells);
    if (std::isnan(cells[0].value)) continue;
    double remainder = sample_uniform(key, group.first);
    const auto chosen = std::find_if(cells.begin(), cells.end() - 1, [&](const Entry& cell) {
      return (remainder -= cell.value) < 0;
    });
    for (Entry& cell : cells) cell.value = &cell == &*chosen;
  }
  std::for_each(next, entries_.end(), sample_cell);
  has_probabilities_ = false;
}

template <class Predicate>
void RowPacker::write_bits(std::uint16_t* words, Predicate is_set) const {
  std::fill_n(words, (data_.columns() + 15) / 16, 0);
  for (const auto [column, value] : entries_) words[column >> 4] |= is_set(value) << (column & 15);
}

void RowPacker::write_ones(std::uint16_t* words) const {
  if (packed_) return void(std::copy_n(packed_, data_.bits()->words_per_row(), words));
  write_bits(words, [](double value) { return value == 1; });
}

void RowPacker::write_missing_mask(std::uint16_t* words) const {
  write_bits(words, [](double value) { return std::isnan(value); });
}

void RowPacker::write_probabilities(float* cells) const {
  for (const auto [column, value] : entries_) {
    if (value < 1) cells[column] = static_cast<float>(value);
  }
}

}  // namespace fabia
