// The softmax over a vocabulary. Each block computes one row.
#include "backend/cuda/kernels/block.cuh"

namespace fabia::cuda {
namespace {

struct ScoreCountsBody {
  FABIA_DEVICE float compute_row_max(const MatrixView& logits, int row) {
    __shared__ float warp_maxima[kWarpsPerBlock];
    float max_value = logits(row, 0);
    for (int word = threadIdx.x; word < logits.column_count; word += kThreadsPerBlock)
      max_value = math::max(max_value, logits(row, word));
    max_value = max_lanes<kWarpSize>(max_value);
    if (threadIdx.x % kWarpSize == 0) warp_maxima[threadIdx.x / kWarpSize] = max_value;
    __syncthreads();
    return max_lanes<kWarpsPerBlock>(warp_maxima[threadIdx.x % kWarpsPerBlock]);
  }

  FABIA_DEVICE void run(const ScoreCounts& op, int row) {
    const int word_count = op.logits.column_count,
              document = row / (op.logits.row_count / op.counts.row_count);
    const auto [entries, entries_end] = op.counts.get_batch().get_row_entries(document);
    const int entry_count = static_cast<int>(entries_end - entries);
    const float length = op.counts.get_batch().lengths[document];

    const float max_value = compute_row_max(op.logits, row);
    const auto compute_weight = [&](int word) {
      return compute_relative_weight(op.logits(row, word), max_value);
    };
    const float sum_exp =
        sum_block(sum_terms(threadIdx.x, word_count, kThreadsPerBlock, compute_weight));
    const float sum = sum_block(sum_terms(threadIdx.x, entry_count, kThreadsPerBlock, [&](int i) {
      return entries[i].value * (op.logits(row, entries[i].index) - max_value);
    }));
    if (op.log_prob && threadIdx.x == 0) op.log_prob(0, row) = sum - length * math::log(sum_exp, 0);
    if (!op.probabilities && !op.residual) return;

    for (int word = threadIdx.x; word < op.logits.panel_count() * kPanelWidth;
         word += kThreadsPerBlock) {
      const float probability = word < word_count ? compute_weight(word) / sum_exp : 0;
      const float residual = op.smoothing - (length + op.smoothing * word_count) * probability;
      if (op.probabilities) op.probabilities(row, word) = probability;
      if (op.residual) op.residual(row, word) = word < word_count ? residual : 0;
    }
    if (!op.residual) return;
    __syncthreads();
    for (int i = threadIdx.x; i < entry_count; i += kThreadsPerBlock)
      op.residual(row, entries[i].index) += entries[i].value;
  }
};

}  // namespace

void submit(LaunchPlan& plan, const ScoreCounts& op) {
  enqueue_kernel<ScoreCountsBody>(plan, op, op.logits.row_count);
}

}  // namespace fabia::cuda
