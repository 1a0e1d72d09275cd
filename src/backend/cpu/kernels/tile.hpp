// How kernels divide a batch-by-columns matrix into tasks, and loops over one task's tile.
#pragma once

#include "backend/cpu/kernels/simd.hpp"
#include "backend/cpu/stage_runner.hpp"
#include "core/adam.hpp"

namespace fabia::cpu::FABIA_ISA {

/// Consecutive rows of one panel. `first_row` is a multiple of `kPanelWidth`.
struct Tile {
  static constexpr int kMaxRowCount = 256;  // so that a tile's intermediates fit in the L1 cache

  int panel;
  int first_row;
  int row_count;
};

/// Into how many tasks to split each panel's `row_count` rows. Tasks of one panel all read its
/// weights, so panels stay whole while they occupy a quarter of the threads; other stages of the
/// phase use the rest. Kernels compute each row independently, so a split never changes a result.
FABIA_INLINE int choose_split_count(const StageRunner& runner, int panel_count, int row_count) {
  constexpr int kMinSplitRowCount = 32;
  const int split_count = runner.get_thread_count() / (2 * math::max(1, panel_count));
  return math::max(1, math::min(split_count, row_count / kMinSplitRowCount));
}

/// The tiles of a matrix, in panel-major order.
struct TileGrid {
  FABIA_METHOD TileGrid(int row_count, int panel_count, int split_count)
      : row_count(row_count), panel_count(panel_count) {
    split_count = math::max(split_count, ceil_div(row_count, Tile::kMaxRowCount));
    rows_per_tile = math::max(1, ceil_div(row_count, split_count * kPanelWidth)) * kPanelWidth;
    tiles_per_panel = ceil_div(row_count, rows_per_tile);
  }
  FABIA_METHOD TileGrid(const StageRunner& runner, int row_count, int panel_count)
      : TileGrid(row_count, panel_count, choose_split_count(runner, panel_count, row_count)) {}

  FABIA_METHOD int tile_count() const { return panel_count * tiles_per_panel; }
  FABIA_METHOD Tile get_tile(int panel, int index_in_panel) const {
    const int first_row = index_in_panel * rows_per_tile;
    return {panel, first_row, math::min(rows_per_tile, row_count - first_row)};
  }
  FABIA_METHOD Tile get_tile(int index) const {
    return get_tile(index / tiles_per_panel, index % tiles_per_panel);
  }

  int row_count;
  int panel_count;
  int rows_per_tile;
  int tiles_per_panel;
};

/// Calls `visit(row, (tile.first_row + row) / repeat_count)` for each row of the tile, with one
/// division in all.
template <class Visit>
FABIA_INLINE void for_each_broadcast_row(const Tile tile, int repeat_count, Visit visit) {
  int source_row = tile.first_row / repeat_count;
  for (int row = 0, repeat = tile.first_row % repeat_count; row < tile.row_count; ++row) {
    visit(row, source_row);
    if (++repeat == repeat_count) repeat = 0, ++source_row;
  }
}

/// Reduces `get_term(row, part)` over the columns of each row. Row r goes to lane r of `out`, which
/// is padded to whole vectors with `identity`.
template <class Combine, class GetTerm>
FABIA_INLINE void reduce_rows(int row_count, float identity, Combine combine, Vec* out,
                              GetTerm get_term) {
  const auto combine_parts = [&](int row) FABIA_LAMBDA {
    Vec result = get_term(row, 0);
    FABIA_UNROLL
    for (int part = 1; part < kParts; ++part) result = combine(result, get_term(row, part));
    return result;
  };
  int first_row = 0;
  for (; first_row + kLanes <= row_count; first_row += kLanes) {
    Vec rows[kLanes];
    FABIA_UNROLL
    for (int i = 0; i < kLanes; ++i) rows[i] = combine_parts(first_row + i);
    *out++ = reduce_vectors(rows, combine);
  }
  if (first_row == row_count) return;
  Vec rows[kLanes];
  for (int i = 0; i < kLanes; ++i)
    rows[i] = first_row + i < row_count ? combine_parts(first_row + i) : math::splat<Vec>(identity);
  *out = reduce_vectors(rows, combine);
}

/// The partial sums of the tile's rows from `index * kLanes` on.
FABIA_INLINE Vec& get_partial_sums(const MatrixView& partial_sums, const Tile& tile, int index) {
  return get_vector(partial_sums, tile.panel, tile.first_row / kLanes + index);
}

FABIA_INLINE void prefetch_partial_sums(const MatrixView& partial_sums, const Tile& tile) {
  for (int row = 0; partial_sums && row < tile.row_count; row += kPanelWidth)
    prefetch_for_write(&partial_sums(tile.panel, tile.first_row + row));
}

/// An Adam update of one panel of a parameter with one row.
FABIA_INLINE void update_panel_row(const Adam& adam, const PanelRow& gradient,
                                   const ParameterView& parameter, int panel) {
  for (int part = 0; part < kParts; ++part) {
    adam.update(gradient[part], get_vectors(parameter.value, panel)[part],
                get_vectors(parameter.first_moment, panel)[part],
                get_vectors(parameter.second_moment, panel)[part]);
  }
}

}  // namespace fabia::cpu::FABIA_ISA
