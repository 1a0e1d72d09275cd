// The loops of the operators that hold their own body. See operators/operators.hpp.
#pragma once

#include "backend/cpu/kernels/tile.hpp"
#include "backend/operators/operator_list.hpp"

namespace fabia::cpu::FABIA_ISA {

/// A tree reduction over all lanes.
template <int kBlock = kLanes / 2, class Combine>
FABIA_INLINE float reduce_lanes(Vec value, Combine combine) {
  Vec other = value;
  swap_blocks<kBlock>(value, other, LaneSequence{});
  if constexpr (kBlock > 1) return reduce_lanes<kBlock / 2>(combine(value, other), combine);
  return combine(value, other)[0];
}

/// Addresses vector `index` of each row.
struct ColumnAccessor {
  using Real = Vec;

  static FABIA_METHOD int count(const MatrixView& matrix) { return matrix.panel_count() * kParts; }
  static FABIA_METHOD float sum(Vec value) { return reduce_lanes(value, kAdd); }
  static FABIA_METHOD float max(Vec value) {
    return reduce_lanes(value, [](Vec a, Vec b) FABIA_LAMBDA { return math::max(a, b); });
  }

  FABIA_METHOD Vec& operator()(const MatrixView& matrix, int row) const {
    return get_vector(matrix, row, index);
  }
  FABIA_METHOD IntVec operator()(const BitsView& bits, int row) const {
    return to_mask(bits.get_word(index / kParts, row), index % kParts);
  }
  FABIA_METHOD void store(const MatrixView& matrix, int row, Vec value) const {
    (*this)(matrix, row) = is_within(matrix) ? value : Vec{};
  }
  FABIA_METHOD UintVec get_column() const {
    return reinterpret_cast<UintVec>(get_lane_indices(LaneSequence{}) + index * kLanes);
  }
  FABIA_METHOD IntVec is_within(const MatrixView& matrix) const {
    return get_valid_mask(index, matrix.column_count);
  }

  int index;
};

// Each task copies its operator to a local, which the compiler knows that no store can alias.

template <ElementwiseOperator Operator>
static void submit(StageRunner& runner, const Operator& op) {
  constexpr double kSmallTaskCycles = 2500, kLargeTaskCycles = 10'000;
  constexpr int kMinBatchRowCount = 64;
  const MatrixView shape = op.get_shape();
  const int row_count = shape.row_count, panel_count = shape.panel_count();
  if (row_count == 0) return;
  const double row_cycles = math::max(op.estimate_cycles(), 1.0) * kParts;
  const double panel_cycles = row_cycles * row_count;
  // An expensive panel is split finely, to balance the threads. A batch is otherwise tiled like the
  // layers, whose threads have its panels in cache, and short panels are grouped.
  const int rows_per_task =
      panel_cycles > 2 * kLargeTaskCycles
          ? math::min(Tile::kMaxRowCount, 1 + static_cast<int>(kSmallTaskCycles / row_cycles))
          : TileGrid(runner, row_count, panel_count).rows_per_tile;
  const int panels_per_task =
      row_count >= kMinBatchRowCount ? 1 : 1 + static_cast<int>(kLargeTaskCycles / panel_cycles);
  const int row_block_count = ceil_div(row_count, rows_per_task);

  runner.submit(op.get_access(), row_block_count * ceil_div(panel_count, panels_per_task),
                op.estimate_cycles() * count_vectors(row_count, shape.column_count), [=](int task) {
                  const Operator local_op = op;
                  const int first_panel = task / row_block_count * panels_per_task;
                  const int end_panel = math::min(first_panel + panels_per_task, panel_count);
                  const int first_row = task % row_block_count * rows_per_task;
                  const int end_row = math::min(first_row + rows_per_task, row_count);
                  for (int index = first_panel * kParts; index < end_panel * kParts; ++index) {
                    for (int row = first_row; row < end_row; ++row)
                      local_op.apply(row, ColumnAccessor{index});
                  }
                });
}

template <RowReductionOperator Operator>
static void submit(StageRunner& runner, const Operator& op) {
  const MatrixView shape = op.get_shape();
  const TileGrid grid(runner, shape.row_count, 1);
  const double cycles = op.estimate_cycles() * count_vectors(shape.row_count, shape.column_count);
  runner.submit(op.get_access(), grid.tile_count(), cycles, [=](int task) {
    const Operator local_op = op;
    const Tile tile = grid.get_tile(task);
    for (int row = tile.first_row; row < tile.first_row + tile.row_count; ++row)
      local_op.template apply<ColumnAccessor>(row);
  });
}

/// A task takes `kPanelWidth` rows, whose partial sums fill one cache line.
template <ScalarOperator Operator>
static void submit(StageRunner& runner, const Operator& op) {
  const int row_count = op.row_count();
  const double cycles = op.estimate_cycles() * row_count;
  runner.submit(op.get_access(), ceil_div(row_count, kPanelWidth), cycles, [=](int task) {
    const Operator local_op = op;
    const int end_row = math::min((task + 1) * kPanelWidth, row_count);
    for (int part = 0; part < local_op.part_count(); ++part) {
      for (int row = task * kPanelWidth; row < end_row; ++row) local_op.apply(row, part);
    }
  });
}

}  // namespace fabia::cpu::FABIA_ISA
