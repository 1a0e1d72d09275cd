// Code shared by the Bernoulli and multinomial flip scores. A task builds tables of exp(W) and
// exp(-W) for a group of units and a segment of the columns, and applies them to all of its rows,
// so the tables stay in the L1 cache.
#pragma once

#include "backend/cpu/flip_layout.hpp"
#include "backend/cpu/kernels/tile.hpp"

namespace fabia::cpu::FABIA_ISA {

/// Enough independent accumulators to hide latency; few enough for their pointers to fit registers.
inline constexpr int kUnitsPerGroup = kLanes < 8 ? kLanes : 8;
/// In vectors. The tables of a segment this long take 25 KB.
inline constexpr int kMaxSegmentLength = 25 * 1024 / (2 * kUnitsPerGroup * sizeof(Vec));

struct ExpTables {
  /// Fills the tables for a segment that starts at vector `begin` and ends at or before `end`. With
  /// `kForProducts` it ends before any lane's sum of |W| could overflow a product of its factors.
  template <bool kForProducts>
  FABIA_METHOD void build(const MatrixView& weights, const MatrixView& probabilities,
                          int first_unit, int begin, int end) {
    const int max_length = ceil_div(end - begin, ceil_div(end - begin, kMaxSegmentLength));
    stride = probabilities.stride;
    Vec magnitude_sums[kUnitsPerGroup] = {};
    for (length = 0; length < max_length; ++length) {
      const Vec* const source = &get_vector(weights, first_unit, begin + length);
      IntVec overflows = {};
      FABIA_UNROLL
      for (int unit = 0; unit < kUnitsPerGroup; ++unit) {
        const Vec weight = source[unit * kParts];
        const Vec magnitude = math::clamp_abs(weight, math::kMaxExponent);
        powers[length][0][unit] = math::exp(math::copy_sign(magnitude, weight));
        magnitude_sums[unit] += magnitude;
        overflows |= magnitude_sums[unit] > math::kMaxExponent;
      }
      if (kForProducts && to_word(overflows, 0)) break;
      offsets[length] =
          &get_vector(probabilities, 0, begin + length) - get_vectors(probabilities, 0);
    }
    for (int i = 0; i < length; ++i) {
      for (int unit = 0; unit < kUnitsPerGroup; ++unit)
        powers[i][1][unit] = 1.0f / powers[i][0][unit];
    }
  }

  /// Computed where the offsets are evenly spaced, since a load would slow the inner loop.
  FABIA_METHOD std::ptrdiff_t get_offset(int i) const {
    return kParts == 1 ? offsets[0] + i * stride : offsets[i];
  }

  Vec powers[kMaxSegmentLength][2][kUnitsPerGroup];  // exp(W) for a unit that is 0, else exp(-W)
  std::ptrdiff_t offsets[kMaxSegmentLength];         // of each vector in a row of `probabilities`
  std::ptrdiff_t stride;
  int length;
};

/// Vectors [begin, end) of each row of the probability matrices, or of their packed copies.
template <int kMatrixCount>
struct Strip {
  FABIA_METHOD Strip(const FlipLayout& layout, void* workspace, int strip,
                     const MatrixView (&sources)[kMatrixCount])
      : begin(layout.get_first_panel(strip) * kParts),
        end(math::min(layout.get_first_panel(strip + 1) * kParts,
                      ceil_div(layout.column_count, kLanes))),
        row_stride(layout.is_packed() ? ceil_div(end - begin, kParts) : 1) {
    for (int i = 0; i < kMatrixCount; ++i)
      matrices[i] = layout.is_packed() ? layout.get_packed_strip(workspace, strip, i) : sources[i];
  }

  FABIA_METHOD Vec* get_row(int matrix, int row, int panel = 0) const {
    return get_vectors(matrices[matrix], panel, row * row_stride);
  }

  FABIA_METHOD void pack_panel(const MatrixView (&sources)[kMatrixCount], int panel) const {
    constexpr int kPrefetchRowCount = 16;
    for (int i = 0; i < kMatrixCount; ++i) {
      const MatrixView source = sources[i];
      for (int row = 0; row < source.row_count; ++row) {
        prefetch_for_write(
            get_row(i, math::min(row + kPrefetchRowCount, source.row_count - 1), panel));
        __builtin_memcpy(get_row(i, row, panel), get_vectors(source, panel, row), sizeof(PanelRow));
      }
    }
  }

  int begin;
  int end;
  int row_stride;
  MatrixView matrices[kMatrixCount];
};

FABIA_INLINE void transpose_panel(const MatrixView& weights, const MatrixView& transposed,
                                  int panel) {
  for (int index = 0; index < ceil_div(weights.column_count, kLanes); ++index) {
    for (int part = 0; part < kParts; ++part) {
      const Vec* const source = &get_vector(weights, panel * kPanelWidth + part * kLanes, index);
      Vec* const target = get_vectors(transposed, panel, index * kLanes) + part;
      Vec block[kLanes];
      FABIA_UNROLL
      for (int i = 0; i < kLanes; ++i) block[i] = source[i * kParts];
      transpose_block(block);
      FABIA_UNROLL
      for (int i = 0; i < kLanes; ++i) target[i * kParts] = block[i];
    }
  }
}

/// Into how many blocks to split the rows for the ratios. A thread loads its block's probabilities
/// from other cores, and builds tables for each of its tasks. Doubling the blocks halves the first
/// cost and doubles the second, so this stops where they are about equal.
FABIA_INLINE int choose_row_block_count(int thread_count, const FlipLayout& layout) {
  constexpr int kTableCostInRows = 8, kMinBlockRowCount = 24;
  const double tasks_per_thread =
      1.0 * layout.strip_count * ceil_div(layout.unit_count, kUnitsPerGroup) / thread_count;
  const int max_count =
      math::min(thread_count / (2 * layout.strip_count), layout.row_count / kMinBlockRowCount);
  int count = 1;
  while (2 * count <= max_count &&
         kTableCostInRows * tasks_per_thread * count < layout.row_count / (2 * count))
    count *= 2;
  return count;
}

/// Submits `kComputeRatios(op, strip, tile, ratios)` for each strip and each tile of a unit group,
/// whose index is in `tile.panel`. Then submits `kCombine(op, layout, tile)` for each tile of the
/// scores, with that panel of the weights transposed.
template <auto kComputeRatios, auto kCombine, class Operator, int kMatrixCount>
FABIA_INLINE void submit_flip_stages(StageRunner& runner, const Operator& op,
                                     const MatrixView (&probabilities)[kMatrixCount]) {
  const int row_count = op.units.row_count, unit_count = op.units.column_count;
  const FlipLayout layout(row_count, unit_count, op.weights.column_count);
  const MatrixView transposed = layout.get_transposed_weights(op.workspace);
  const double vector_count = count_vectors(row_count, layout.column_count);
  const double transpose_cycles = 6 * count_vectors(unit_count, layout.column_count);
  const MemoryAccess access = op.get_access();

  // A task that has a whole panel of scores transposes its own weights, which then stay in cache.
  const TileGrid score_grid(runner, row_count, op.scores.panel_count());
  const bool is_transpose_fused = score_grid.tiles_per_panel == 1;
  if (!is_transpose_fused) {
    runner.submit({.reads = {op.weights}, .writes = {op.workspace}}, score_grid.panel_count,
                  transpose_cycles,
                  [=](int panel) { transpose_panel(op.weights, transposed, panel); });
  }
  if (layout.is_packed()) {
    runner.submit(access, layout.panel_count, 6 * kMatrixCount * vector_count, [=](int panel) {
      Strip(layout, op.workspace, layout.get_strip(panel), probabilities)
          .pack_panel(probabilities, panel);
    });
  }

  // Ordered by strip, then row block, so that a thread's tasks read the same probabilities.
  const TileGrid grid(row_count, ceil_div(unit_count, kUnitsPerGroup),
                      choose_row_block_count(runner.get_thread_count(), layout));
  runner.submit(access, layout.strip_count * grid.tile_count(), vector_count * unit_count,
                [=](int task) {
                  const int strip = task / grid.tile_count(), index = task % grid.tile_count();
                  kComputeRatios(op, Strip(layout, op.workspace, strip, probabilities),
                                 grid.get_tile(index % grid.panel_count, index / grid.panel_count),
                                 layout.get_ratios(op.workspace, strip));
                });

  const double combine_cycles =
      vector_count * unit_count / 8 + (is_transpose_fused ? transpose_cycles : 0);
  runner.submit(access, score_grid.tile_count(), combine_cycles, [=](int task) {
    const Tile tile = score_grid.get_tile(task);
    if (is_transpose_fused) transpose_panel(op.weights, transposed, tile.panel);
    kCombine(op, layout, tile);
  });
}

}  // namespace fabia::cpu::FABIA_ISA
