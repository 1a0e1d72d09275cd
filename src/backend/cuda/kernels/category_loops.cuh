// The loops of the operators that hold their own body. See operators/operators.hpp.
#pragma once

#include "backend/cuda/kernels/block.cuh"

namespace fabia::cuda {

/// Addresses column `index` of each row.
struct ColumnAccessor {
  using Real = float;

  static FABIA_METHOD int count(const MatrixView& matrix) { return matrix.column_count; }
  static FABIA_METHOD float sum(float value) { return value; }
  static FABIA_METHOD float max(float value) { return value; }

  FABIA_METHOD float& operator()(const MatrixView& matrix, int row) const {
    return matrix(row, index);
  }
  FABIA_METHOD bool operator()(const BitsView& bits, int row) const { return bits(row, index); }
  FABIA_METHOD void store(const MatrixView& matrix, int row, float value) const {
    if (is_within(matrix)) matrix(row, index) = value;
  }
  FABIA_METHOD std::uint32_t get_column() const { return index; }
  FABIA_METHOD bool is_within(const MatrixView& matrix) const {
    return index < matrix.column_count;
  }

  int index;
};

/// Threads take elements in memory order, so that a matrix with one row also fills its blocks.
template <class Operator>
struct ElementwiseBody {
  FABIA_DEVICE void run(const Operator& op, int block) {
    const MatrixView shape = op.get_shape();
    // 32 bits cover 256 GB of panel rows, and 64-bit division is slow on a GPU.
    const unsigned panel_row = static_cast<unsigned>(block) * kPanelWidth + get_thread_row();
    const int column =
        static_cast<int>(panel_row / shape.row_count) * kPanelWidth + get_thread_column();
    if (column < shape.column_count)
      op.apply(static_cast<int>(panel_row % shape.row_count), ColumnAccessor{column});
  }
};

template <class Operator>
inline constexpr int kMinResidentBlocks<ElementwiseBody<Operator>> = 2;

template <class Operator>
struct RowReductionBody {
  FABIA_DEVICE void run(const Operator& op, int block) {
    const int row = block * kThreadsPerBlock + threadIdx.x;
    if (row < op.get_shape().row_count) op.template apply<ColumnAccessor>(row);
  }
};

template <class Operator>
struct ScalarBody {
  FABIA_DEVICE void run(const Operator& op, int block) {
    const std::int64_t index = std::int64_t{block} * kThreadsPerBlock + threadIdx.x;
    const auto part = static_cast<int>(index / op.row_count());
    if (part < op.part_count()) op.apply(static_cast<int>(index % op.row_count()), part);
  }
};

template <ElementwiseOperator Operator>
static void submit(LaunchPlan& plan, const Operator& op) {
  const MatrixView shape = op.get_shape();
  const std::int64_t panel_row_count = std::int64_t{shape.row_count} * shape.panel_count();
  enqueue_kernel<ElementwiseBody<Operator>>(plan, op,
                                            ceil_div<std::int64_t>(panel_row_count, kPanelWidth));
}

template <RowReductionOperator Operator>
static void submit(LaunchPlan& plan, const Operator& op) {
  enqueue_kernel<RowReductionBody<Operator>>(plan, op,
                                             ceil_div(op.get_shape().row_count, kThreadsPerBlock));
}

template <ScalarOperator Operator>
static void submit(LaunchPlan& plan, const Operator& op) {
  const std::int64_t thread_count = std::int64_t{op.row_count()} * op.part_count();
  enqueue_kernel<ScalarBody<Operator>>(plan, op,
                                       ceil_div<std::int64_t>(thread_count, kThreadsPerBlock));
}

}  // namespace fabia::cuda
