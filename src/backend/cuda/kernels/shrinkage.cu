#include "backend/cuda/kernels/block.cuh"

namespace fabia::cuda {
namespace {

struct ShrinkageBody {
  FABIA_DEVICE void run(const ComputeShrinkage& op, int panel) {
    const float on = compute_column_sum(op.on, panel) / op.on.row_count;
    const float off = compute_column_sum(op.off, panel) / op.on.row_count;
    if (get_thread_row() != 0) return;
    get_element(op.activation_sums, panel, 0) += on;
    get_element(op.activation_sums, panel, 1) += off;
    get_element(op.penalty_gradient, panel, 0) =
        compute_shrinkage_gradient(on, off, op.get_strength());
  }
};

}  // namespace

void submit(LaunchPlan& plan, const ComputeShrinkage& op) {
  enqueue_kernel<ShrinkageBody>(plan, op, op.on.panel_count());
}

}  // namespace fabia::cuda
