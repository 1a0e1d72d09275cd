// Packs the rows of a binary table into bits.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/random.hpp"
#include "fabia/data.hpp"
#include "fabia/group.hpp"

namespace fabia {

/// Not thread-safe.
class RowPacker {
 public:
  /// The arguments must outlive the packer.
  RowPacker(const Data& data, std::span<const Group> groups) : data_(data), groups_(groups) {}

  /// Reads and validates a row.
  void read_row(std::int64_t row);
  bool has_missing() const { return has_missing_; }
  bool has_probabilities() const { return has_probabilities_; }

  /// Replaces each probability with a sample of 0 or 1, keyed by `key` and the row's contents.
  void sample_binary_values(random::Key key);

  /// Both overwrite one row in the layout of `BitTable`.
  void write_ones(std::uint16_t* words) const;
  void write_missing_mask(std::uint16_t* words) const;
  /// Sets the cells that are probabilities.
  void write_probabilities(float* cells) const;

 private:
  template <class Predicate>
  void write_bits(std::uint16_t* words, Predicate is_set) const;

  const Data& data_;
  std::span<const Group> groups_;
  const std::uint16_t* packed_ = nullptr;  // the row, if the data is a BitTable
  std::vector<Entry> entries_;
  bool has_missing_ = false;
  bool has_probabilities_ = false;
};

}  // namespace fabia
