// Reductions over the samples of each data row.
#include "backend/cuda/kernels/block.cuh"

namespace fabia::cuda {
namespace {

/// Sixteen threads per data row. Only three values per row are then copied to the host.
struct SummarizeBody {
  FABIA_DEVICE void run(const SummarizeSamples& op, int block) {
    // Threads past the end repeat the last row: shuffles need the whole warp.
    const int unclamped_row = block * kPanelWidth + get_thread_row();
    const int row = math::min(unclamped_row, op.summary.row_count - 1);
    const auto get_value = [&](int sample) { return op.values(0, row * op.stride + sample); };

    double sum = 0;
    float max_value = get_value(0);
    for (int sample = get_thread_column(); sample < op.sample_count; sample += kPanelWidth) {
      sum += get_value(sample);
      max_value = math::max(max_value, get_value(sample));
    }
    max_value = max_lanes<kPanelWidth>(max_value);
    double sum_exp = 0;
    for (int sample = get_thread_column(); sample < op.sample_count; sample += kPanelWidth) {
      sum_exp += compute_relative_weight(get_value(sample), max_value);
    }
    sum = sum_lanes<kPanelWidth>(sum);
    sum_exp = sum_lanes<kPanelWidth>(sum_exp);
    if (get_thread_column() == 0 && row == unclamped_row) op.store(row, sum, max_value, sum_exp);
  }
};

}  // namespace

void submit(LaunchPlan& plan, const SummarizeSamples& op) {
  enqueue_kernel<SummarizeBody>(plan, op, ceil_div(op.summary.row_count, kPanelWidth));
}

}  // namespace fabia::cuda
