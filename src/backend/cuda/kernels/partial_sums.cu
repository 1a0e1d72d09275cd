// Reductions of partial sums: for each batch row, and for the whole step.
#include "backend/cuda/kernels/block.cuh"

namespace fabia::cuda {
namespace {

struct ReducePartialSumsBody {
  FABIA_DEVICE void run(const ReducePartialSums& op, int panel) {
    const float total = compute_column_sum(op.partial_sums, panel);
    if (get_thread_row() == 0) get_element(op.totals, panel, 0) = total;
  }
};

struct FinishStepBody {
  FABIA_DEVICE void run(const FinishStep& op, int) {
    double sum = 0;
    for (int part = get_thread_row(); part < op.bound.row_count; part += kPanelWidth) {
      sum += sum_terms(0, op.bound.panel_count(), 1,
                       [&](int panel) { return get_element(op.bound, panel, part); });
    }
    sum = sum_block(sum);
    if (threadIdx.x != 0) return;
    op.optimizer_state->bound_sum += sum;
    op.optimizer_state->set_step(op.optimizer_state->step + 1, op.bound.column_count);
  }
};

}  // namespace

void submit(LaunchPlan& plan, const ReducePartialSums& op) {
  enqueue_kernel<ReducePartialSumsBody>(plan, op, op.partial_sums.panel_count());
}

void submit(LaunchPlan& plan, const FinishStep& op) { enqueue_kernel<FinishStepBody>(plan, op, 1); }

}  // namespace fabia::cuda
