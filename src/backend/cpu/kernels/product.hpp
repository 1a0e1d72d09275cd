// The product of a bit matrix and one panel of floats, through the indexes of cpu/index.hpp.
#pragma once

#include "backend/cpu/index.hpp"
#include "backend/cpu/kernels/tile.hpp"
#include "backend/operators/layers.hpp"

namespace fabia::cpu::FABIA_ISA {

inline constexpr int kQuadVectorCount = kQuadRowCount * kParts;
using Quad = Vec[kQuadVectorCount];

/// Adds to row i of `sums` the panel row at byte offset `offsets[i]` from `rows`.
template <class Offset>
FABIA_INLINE void add_indexed_rows(Quad& sums, const Vec* rows, const Offset* offsets) {
  // The loop is bound by loads, so each load fetches several offsets.
  constexpr int kPerWord = sizeof(std::uint64_t) / sizeof(Offset);
  FABIA_UNROLL
  for (int i = 0; i < kQuadVectorCount; ++i) {
    std::uint64_t word;
    __builtin_memcpy(&word, offsets + i / kParts / kPerWord * kPerWord, sizeof word);
    const auto offset = static_cast<Offset>(word >> i / kParts % kPerWord * 8 * sizeof(Offset));
    const char* row = reinterpret_cast<const char*>(rows) + offset;
    sums[i] += reinterpret_cast<const Vec*>(row)[i % kParts];
  }
}

/// Stores the 16 subset sums of each four `rows`.
FABIA_INLINE void build_subset_table(const Vec* rows, int nibble_count, Vec* table) {
  for (int nibble = 0; nibble < nibble_count;
       ++nibble, rows += kQuadVectorCount, table += 16 * kParts) {
    PanelRow sums[16] = {};
    FABIA_UNROLL
    for (int subset = 0; subset < 16; ++subset) {
      FABIA_UNROLL
      for (int part = 0; part < kParts; ++part) {
        if (subset) {
          const int higher_bits = subset & (subset - 1);
          const Vec row = rows[__builtin_ctz(subset) * kParts + part];
          sums[subset][part] = higher_bits ? sums[higher_bits][part] + row : row;
        }
        table[subset * kParts + part] = sums[subset][part];
      }
    }
  }
}

/// Calls `epilogue(quad, sums)` with the product for each of `quad_count` quads from `first_quad`.
/// `accumulators` carries the sums from one table to the next.
template <class Epilogue>
FABIA_INLINE void multiply_nibbles(void* index, const NibbleLayout& layout, const Vec* panel,
                                   int first_quad, int quad_count, Vec* accumulators,
                                   Epilogue epilogue) {
  alignas(kPanelRowBytes) Vec subset_sums[kMaxTableNibbles * 16 * kParts];
  for (int table = 0; table < layout.table_count; ++table) {
    build_subset_table(panel + std::ptrdiff_t{layout.get_first_nibble(table)} * kQuadVectorCount,
                       layout.get_nibble_count(table), subset_sums);
    const QuadLookups* lookups = &layout.get_lookups(index, table, first_quad);
    for (int quad = 0; quad < quad_count; ++quad, ++lookups) {
      Vec* const saved = accumulators + quad * kQuadVectorCount;
      Quad sums = {};
      if (table > 0) {
        FABIA_UNROLL
        for (int i = 0; i < kQuadVectorCount; ++i) sums[i] = saved[i];
      }
      for (std::uint64_t i = 0; i < lookups->count; ++i)
        add_indexed_rows(sums, subset_sums, lookups->offsets[i]);
      if (table + 1 == layout.table_count) {
        epilogue(first_quad + quad, sums);
      } else {
        FABIA_UNROLL
        for (int i = 0; i < kQuadVectorCount; ++i) saved[i] = sums[i];
      }
    }
  }
}

/// out = bias + bits @ matrix, on one tile. `out` must have space for whole quads.
void multiply_bits(const BitsView& bits, const MatrixView& matrix, const Tile& tile,
                   const PanelRow& bias, Vec* out);

/// A layer's logits on one tile. `out` must have space for whole quads.
void compute_logits(const Affine& affine, const Tile& tile, Vec* out);

FABIA_INLINE double estimate_product_cycles(int row_count, int depth, int column_count) {
  return count_vectors(row_count, column_count) * depth / 8;
}

}  // namespace fabia::cpu::FABIA_ISA
