// Products and transposes of float matrices.
#include "backend/cpu/kernels/kernels.hpp"
#include "backend/cpu/kernels/simd.hpp"

namespace fabia::cpu::FABIA_ISA {
namespace {

// The block of the product that is accumulated in registers.
constexpr int kBlockRowCount = kLanes / 2;
constexpr int kBlockPanelCount = kLanes == 16 ? 2 : 1;

constexpr int kRowsPerTask = 64;
/// Input panels in one pass over a task's rows. Their weights stay in the L1 cache.
constexpr int kInputPanelsPerPass = 16;

template <int kPanelCount>
void multiply_block(const Multiply& op, int panel, int first_row, int first_input_panel) {
  constexpr int kVectorCount = kPanelCount * kParts;
  Vec sums[kBlockRowCount][kVectorCount] = {};
  const std::ptrdiff_t panel_stride = get_vectors(op.weights, 1) - get_vectors(op.weights, 0);
  const Vec* weights = get_vectors(op.weights, panel, first_input_panel * kPanelWidth);
  const MatrixView addend = first_input_panel == 0 ? op.bias : op.product;
  const int end_input_panel =
      math::min(first_input_panel + kInputPanelsPerPass, op.input.panel_count());
  for (int input_panel = first_input_panel; input_panel < end_input_panel; ++input_panel) {
    const float* const inputs = op.input.get_panel_row(input_panel, first_row);
    const int depth = math::min(kPanelWidth, op.input.column_count - input_panel * kPanelWidth);
    for (int k = 0; k < depth; ++k, weights += kParts) {
      FABIA_UNROLL
      for (int i = 0; i < kBlockRowCount * kVectorCount; ++i) {
        const int row = i / kVectorCount, vector = i % kVectorCount;
        sums[row][vector] += inputs[row * kPanelWidth + k] *
                             weights[vector / kParts * panel_stride + vector % kParts];
      }
    }
  }
  const bool is_broadcast = addend.row_count <= 1 && first_input_panel == 0;
  FABIA_UNROLL
  for (int i = 0; i < kBlockRowCount * kVectorCount; ++i) {
    const int row = i / kVectorCount, index = panel * kParts + i % kVectorCount;
    get_vector(op.product, first_row + row, index) =
        sums[row][i % kVectorCount] +
        (addend ? get_vector(addend, is_broadcast ? 0 : first_row + row, index) : Vec{});
  }
}

void multiply_tile(const Multiply& op, int panel, int first_row) {
  const auto run_block = panel + kBlockPanelCount <= op.product.panel_count()
                             ? multiply_block<kBlockPanelCount>
                             : multiply_block<1>;
  const int end_row = math::min(first_row + kRowsPerTask, op.product.row_count);
  for (int input_panel = 0; input_panel < math::max(1, op.input.panel_count());
       input_panel += kInputPanelsPerPass) {
    for (int row = first_row; row < end_row; row += kBlockRowCount)
      run_block(op, panel, row, input_panel);
  }
}

/// Transposes the columns of `source` in vector `index`.
void transpose_columns(const MatrixView source, const MatrixView target, int index) {
  for (int target_index = 0; target_index < target.panel_count() * kParts; ++target_index) {
    Vec block[kLanes];
    FABIA_UNROLL
    for (int i = 0; i < kLanes; ++i)
      block[i] = get_vector(source, target_index * kLanes + i, index);
    transpose_block(block);
    FABIA_UNROLL
    for (int i = 0; i < kLanes; ++i)
      get_vector(target, index * kLanes + i, target_index) = block[i];
  }
}

/// Computes vector `index` of `kLanes` rows of the product.
void multiply_transposed_block(const MultiplyTransposed& op, int first_row, int index) {
  constexpr int kTermsPerSum = 256;  // blocked summation limits the rounding error
  const int depth = op.left.row_count;
  const float* left = &op.left(0, first_row);
  const Vec* right = &get_vector(op.right, 0, index);
  Vec totals[kLanes] = {};
  for (int first_term = 0; first_term < depth; first_term += kTermsPerSum) {
    Vec sums[kLanes] = {};
    for (int remaining = math::min(kTermsPerSum, depth - first_term); remaining > 0;
         --remaining, left += kPanelWidth, right += kParts) {
      FABIA_UNROLL
      for (int i = 0; i < kLanes; ++i) sums[i] += left[i] * *right;
    }
    FABIA_UNROLL
    for (int i = 0; i < kLanes; ++i) totals[i] += sums[i];
  }
  for (int i = 0; i < kLanes; ++i) get_vector(op.product, first_row + i, index) = totals[i];
}

}  // namespace

// Tasks are in row-major order, so that a thread computes the rows whose softmax it takes next.
void submit(StageRunner& runner, const Multiply& op) {
  const MatrixView& product = op.product;
  const int tasks_per_row = ceil_div(product.panel_count(), kBlockPanelCount);
  const double cycles =
      count_vectors(product.row_count, product.column_count) * op.input.column_count / 2;
  runner.submit(op.get_access(), ceil_div(product.row_count, kRowsPerTask) * tasks_per_row, cycles,
                [=](int task) {
                  multiply_tile(op, task % tasks_per_row * kBlockPanelCount,
                                task / tasks_per_row * kRowsPerTask);
                });
}

void submit(StageRunner& runner, const Transpose& op) {
  runner.submit(op.get_access(), op.source.panel_count() * kParts,
                6 * count_vectors(op.source.row_count, op.source.column_count),
                [=](int index) { transpose_columns(op.source, op.target, index); });
}

void submit(StageRunner& runner, const MultiplyTransposed& op) {
  const int vectors_per_row = op.right.panel_count() * kParts;
  const double cycles = count_vectors(op.left.row_count, op.right.column_count) *
                        op.left.panel_count() * kPanelWidth / 2;
  runner.submit(op.get_access(), ceil_div(op.left.column_count, kLanes) * vectors_per_row, cycles,
                [=](int task) {
                  multiply_transposed_block(op, task / vectors_per_row * kLanes,
                                            task % vectors_per_row);
                });
}

}  // namespace fabia::cpu::FABIA_ISA
