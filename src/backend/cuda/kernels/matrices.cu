// Products and transposes of float matrices.
#include "backend/cuda/kernels/block.cuh"

namespace fabia::cuda {
namespace {

/// A thread sums one element. The operands pass through shared memory, 16 x 16 at a time.
struct MultiplyBody {
  FABIA_DEVICE void run(const Multiply& op, int block) {
    __shared__ float inputs[kPanelWidth][kPanelWidth], weights[kPanelWidth][kPanelWidth];
    const Tile<> tile(block, op.product.row_count);
    const int row = tile.first_row + get_thread_row();
    float sum = op.bias ? get_element(op.bias, tile.panel, op.bias.row_count > 1 ? row : 0) : 0;
    for (int input_panel = 0; input_panel < op.input.panel_count(); ++input_panel) {
      // The weights' padding is zero, so the input's padding has no effect.
      inputs[get_thread_row()][get_thread_column()] = get_element(op.input, input_panel, row);
      weights[get_thread_row()][get_thread_column()] =
          get_element(op.weights, tile.panel, input_panel * kPanelWidth + get_thread_row());
      __syncthreads();
      FABIA_UNROLL
      for (int k = 0; k < kPanelWidth; ++k)
        sum += inputs[get_thread_row()][k] * weights[k][get_thread_column()];
      __syncthreads();
    }
    if (row < op.product.row_count) get_element(op.product, tile.panel, row) = sum;
  }
};

struct TransposeBody {
  FABIA_DEVICE void run(const Transpose& op, int block) {
    const Tile<> tile(block, op.target.row_count);
    const int row = tile.first_row + get_thread_row(),
              column = tile.panel * kPanelWidth + get_thread_column();
    if (row < op.target.row_count && column < op.target.column_count)
      op.target(row, column) = op.source(column, row);
  }
};

/// A block computes one panel row of the product.
struct MultiplyTransposedBody {
  FABIA_DEVICE void run(const MultiplyTransposed& op, int block) {
    const Tile<1> tile(block, op.product.row_count);
    const double sum =
        sum_block_column(sum_terms(get_thread_row(), op.left.row_count, kPanelWidth, [&](int row) {
          return static_cast<double>(op.left(row, tile.first_row) *
                                     get_element(op.right, tile.panel, row));
        }));
    if (get_thread_row() == 0)
      get_element(op.product, tile.panel, tile.first_row) = static_cast<float>(sum);
  }
};

}  // namespace

void submit(LaunchPlan& plan, const Multiply& op) {
  enqueue_kernel<MultiplyBody>(plan, op,
                               Tile<>::count_tiles(op.product.row_count, op.product.panel_count()));
}

void submit(LaunchPlan& plan, const Transpose& op) {
  enqueue_kernel<TransposeBody>(plan, op,
                                Tile<>::count_tiles(op.target.row_count, op.target.panel_count()));
}

void submit(LaunchPlan& plan, const MultiplyTransposed& op) {
  enqueue_kernel<MultiplyTransposedBody>(
      plan, op, Tile<1>::count_tiles(op.product.row_count, op.product.panel_count()));
}

}  // namespace fabia::cuda
