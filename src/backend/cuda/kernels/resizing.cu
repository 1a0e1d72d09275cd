// Copies parameters into a layer of another width.
#include "backend/cuda/kernels/block.cuh"

namespace fabia::cuda {
namespace {

struct GatherSubmatrixBody {
  FABIA_DEVICE void run(const GatherSubmatrix& op, int block) {
    const Tile<> tile(block, op.target.row_count);
    const int row = tile.first_row + get_thread_row();
    const int column = tile.panel * kPanelWidth + get_thread_column();
    if (row >= op.target.row_count || column >= op.target.column_count) return;
    const int source_row = op.row_indices ? op.row_indices[row] : row;
    const int source_column = op.column_indices ? op.column_indices[column] : column;
    op.target(row, column) =
        source_row < 0 || source_column < 0 ? 0 : op.source(source_row, source_column);
  }
};

struct FoldInputsBody {
  FABIA_DEVICE void run(const FoldInputs& op, int panel) {
    const float sum = sum_rows(op.weights.row_count, [&](int row) {
      return op.values[row] * get_element(op.weights, panel, row);
    });
    if (get_thread_row() == 0) get_element(op.bias, panel, 0) += sum;
  }
};

}  // namespace

void submit(LaunchPlan& plan, const GatherSubmatrix& op) {
  enqueue_kernel<GatherSubmatrixBody>(
      plan, op, Tile<>::count_tiles(op.target.row_count, op.target.panel_count()));
}

void submit(LaunchPlan& plan, const FoldInputs& op) {
  enqueue_kernel<FoldInputsBody>(plan, op, op.bias.panel_count());
}

}  // namespace fabia::cuda
