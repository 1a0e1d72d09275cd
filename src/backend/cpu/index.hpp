// The CPU's indexes of a bit matrix. A product with bits needs no multiplication: each output row
// is a sum of rows of a panel, and an index lists their byte offsets.
//
// Dense bits use the method of Four Russians: a table holds the 16 subset sums of every four panel
// rows, so that each nibble costs one addition. Sparse bits list the positions of their ones.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/math.hpp"
#include "core/views.hpp"

namespace fabia::cpu {

/// One row of a panel, and one cache line.
inline constexpr int kPanelRowBytes = kPanelWidth * sizeof(float);
/// A quad is four consecutive rows: outputs that are summed together, or the inputs of one nibble.
inline constexpr int kQuadRowCount = 4;
/// Limits a table to the size of the L1 cache.
inline constexpr int kMaxTableNibbles = 28;

/// The table offsets for one quad of output rows. Omits nibbles that are zero in all four rows.
struct QuadLookups {
  std::uint64_t count;
  std::uint16_t offsets[kMaxTableNibbles][kQuadRowCount];
};

/// The `QuadLookups` for `output_count` sums of `depth` terms, in table-major order.
struct NibbleLayout {
  FABIA_METHOD NibbleLayout(int output_count, int depth)
      : quad_count(ceil_div(output_count, kQuadRowCount)),
        nibble_count(ceil_div(depth, kQuadRowCount)),
        table_count(math::max(1, ceil_div(nibble_count, kMaxTableNibbles))),
        nibbles_per_table(ceil_div(nibble_count, table_count)) {}

  static FABIA_METHOD NibbleLayout for_row_index(const BitsView& bits) {
    return {bits.row_count, bits.column_count};
  }
  static FABIA_METHOD NibbleLayout for_column_index(const BitsView& bits) {
    return {bits.panel_count() * kPanelWidth, bits.row_count};
  }

  FABIA_METHOD std::size_t get_byte_count() const {
    return sizeof(QuadLookups) * table_count * quad_count;
  }
  FABIA_METHOD int get_first_nibble(int table) const { return table * nibbles_per_table; }
  FABIA_METHOD int get_nibble_count(int table) const {
    return math::min(nibbles_per_table, nibble_count - get_first_nibble(table));
  }
  FABIA_METHOD QuadLookups& get_lookups(void* index, int table, int quad) const {
    return static_cast<QuadLookups*>(index)[std::ptrdiff_t{table} * quad_count + quad];
  }

  int quad_count;
  int nibble_count;
  int table_count;
  int nibbles_per_table;
};

/// A sparse row is a count followed by that many offsets, padded to a multiple of four with the
/// offset of a zero row. The rows of a block are contiguous, so that readers can prefetch them.
struct ListLayout {
  static constexpr int kBlockRowCount = 8;

  FABIA_METHOD explicit ListLayout(const BitsView& bits)
      : block_count(ceil_div(bits.row_count, kBlockRowCount)),
        block_stride(kBlockRowCount * (bits.panel_count() + 1) * kPanelWidth) {}

  FABIA_METHOD std::size_t get_byte_count() const {
    return sizeof(std::uint32_t) * block_count * block_stride;
  }
  FABIA_METHOD std::uint32_t* get_block(void* index, int first_row) const {
    return static_cast<std::uint32_t*>(index) +
           std::ptrdiff_t{first_row / kBlockRowCount} * block_stride;
  }

  int block_count;
  int block_stride;
};

}  // namespace fabia::cpu
