// The vector type of one instruction set, and operations that GCC's vector extensions lack.
#pragma once

#include <cstdint>
#include <utility>

#include "core/math.hpp"
#include "core/views.hpp"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace fabia::cpu::FABIA_ISA {

inline constexpr int kLanes = FABIA_LANES;
/// The vectors in one row of a panel. A `part` is an index below this.
inline constexpr int kParts = kPanelWidth / kLanes;

using Vec = float __attribute__((vector_size(4 * kLanes)));
using IntVec = math::IntOf<Vec>;
using UintVec = std::uint32_t __attribute__((vector_size(4 * kLanes)));
using LaneSequence = std::make_integer_sequence<int, kLanes>;

/// The vectors of `panel` from `row` on, `kParts` per row.
FABIA_INLINE Vec* get_vectors(const MatrixView& matrix, int panel, int row = 0) {
  return reinterpret_cast<Vec*>(matrix.get_panel_row(panel, row));
}

/// Vector `index` of a matrix row, counted across panels.
FABIA_INLINE Vec& get_vector(const MatrixView& matrix, int row, int index) {
  return get_vectors(matrix, index / kParts, row)[index % kParts];
}

template <int... kLane>
FABIA_INLINE IntVec get_lane_indices(std::integer_sequence<int, kLane...>) {
  return IntVec{kLane...};
}

/// The lanes of vector `index` whose column is below `column_count`.
FABIA_INLINE IntVec get_valid_mask(int index, int column_count) {
  return get_lane_indices(LaneSequence{}) + index * kLanes < column_count;
}

/// The lanes whose bits are set in one part of a panel's word.
FABIA_INLINE IntVec to_mask(unsigned word, int part) {
  const IntVec bits = (IntVec{} + 1) << (get_lane_indices(LaneSequence{}) + part * kLanes);
  return (bits & static_cast<int>(word)) == bits;
}

FABIA_INLINE unsigned to_word(IntVec mask, int part) {
#if FABIA_LANES == 16 && defined(__AVX512DQ__)
  const unsigned bits = _mm512_movepi32_mask(reinterpret_cast<__m512i>(mask));
#elif FABIA_LANES == 8 && defined(__AVX__)
  const unsigned bits = _mm256_movemask_ps(reinterpret_cast<__m256>(mask));
#elif FABIA_LANES == 4 && defined(__x86_64__)
  const unsigned bits = _mm_movemask_ps(reinterpret_cast<__m128>(mask));
#else
  unsigned bits = 0;
  for (int lane = 0; lane < kLanes; ++lane) bits |= mask[lane] & 1 << lane;
#endif
  return bits << part * kLanes;
}

/// Swaps the odd blocks of `kBlock` lanes in `a` with the even blocks in `b`.
template <int kBlock, class V, int... kLane>
FABIA_INLINE void swap_blocks(V& a, V& b, std::integer_sequence<int, kLane...>) {
  const V even =
      __builtin_shufflevector(a, b, (kLane & kBlock ? kLanes + kLane - kBlock : kLane)...);
  b = __builtin_shufflevector(a, b, (kLane & kBlock ? kLanes + kLane : kLane + kBlock)...);
  a = even;
}

template <int kBlock = kLanes / 2>
FABIA_INLINE void transpose_block(Vec (&rows)[kLanes]) {
  FABIA_UNROLL
  for (int i = 0; i < kLanes; ++i) {
    if (!(i & kBlock)) swap_blocks<kBlock>(rows[i], rows[i | kBlock], LaneSequence{});
  }
  if constexpr (kBlock > 1) transpose_block<kBlock / 2>(rows);
}

/// Lane i of the result is the reduction of all lanes of `rows[i]`. Overwrites `rows`.
template <int kBlock = kLanes / 2, class V, class Combine>
FABIA_INLINE V reduce_vectors(V (&rows)[kLanes], Combine combine) {
  FABIA_UNROLL
  for (int i = 0; i < kBlock; ++i) {
    swap_blocks<kBlock>(rows[i], rows[i + kBlock], LaneSequence{});
    rows[i] = combine(rows[i], rows[i + kBlock]);
  }
  if constexpr (kBlock > 1) return reduce_vectors<kBlock / 2>(rows, combine);
  return rows[0];
}

constexpr auto kAdd = [](auto a, auto b) FABIA_LAMBDA { return a + b; };
constexpr auto kMultiply = [](auto a, auto b) FABIA_LAMBDA { return a * b; };

FABIA_INLINE float sum_lanes(Vec vector) {
  float sum = 0;
  for (int lane = 0; lane < kLanes; ++lane) sum += vector[lane];
  return sum;
}

struct PanelRow {
  FABIA_METHOD Vec& operator[](int part) { return parts[part]; }
  FABIA_METHOD const Vec& operator[](int part) const { return parts[part]; }

  Vec parts[kParts];
};

/// The sum of `get_term(row, part)` over rows. Four accumulators hide the latency of addition.
template <class GetTerm>
FABIA_INLINE PanelRow sum_rows(int row_count, GetTerm get_term) {
  PanelRow partial[4] = {};
  int row = 0;
  for (; row + 4 <= row_count; row += 4) {
    FABIA_UNROLL
    for (int i = 0; i < 4 * kParts; ++i) {
      partial[i / kParts][i % kParts] += get_term(row + i / kParts, i % kParts);
    }
  }
  PanelRow sum;
  FABIA_UNROLL
  for (int part = 0; part < kParts; ++part) {
    sum[part] = (partial[0][part] + partial[1][part]) + (partial[2][part] + partial[3][part]);
    for (int tail = row; tail < row_count; ++tail) sum[part] += get_term(tail, part);
  }
  return sum;
}

FABIA_INLINE PanelRow compute_column_sums(const MatrixView& matrix, int panel) {
  const Vec* vectors = get_vectors(matrix, panel);
  return sum_rows(matrix.row_count,
                  [&](int row, int part) FABIA_LAMBDA { return vectors[row * kParts + part]; });
}

/// `factors @ matrix` for one panel.
FABIA_INLINE PanelRow compute_weighted_sums(const float* factors, const MatrixView& matrix,
                                            int panel) {
  const Vec* vectors = get_vectors(matrix, panel);
  return sum_rows(matrix.row_count, [&](int row, int part) FABIA_LAMBDA {
    return factors[row] * vectors[row * kParts + part];
  });
}

/// The vectors in a matrix of this shape, for cost estimates.
FABIA_INLINE double count_vectors(int row_count, int column_count) {
  return 1.0 * row_count * ceil_div(column_count, kPanelWidth) * kParts;
}

/// Starts to acquire cache lines that another core has read and this one will write. Between the
/// chiplets of a large processor, a store that waits for that stalls for a microsecond.
FABIA_INLINE void prefetch_for_write(const void* start, std::size_t bytes = 1) {
  for (std::size_t offset = 0; offset < bytes; offset += sizeof(PanelRow))
    __builtin_prefetch(static_cast<const char*>(start) + offset, 1);
}

}  // namespace fabia::cpu::FABIA_ISA
