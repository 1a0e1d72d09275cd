// NVIL's learning signals. Normalization needs the whole batch, so this is a single block.
#include "backend/cuda/kernels/block.cuh"

namespace fabia::cuda {
namespace {

struct SignalsBody {
  FABIA_DEVICE float sum_parts(const MatrixView& partial_sums, int row) {
    return sum_terms(0, partial_sums.row_count, 1,
                     [&](int part) { return partial_sums(part, row); });
  }

  FABIA_DEVICE void run(const ComputeLearningSignals& op, int) {
    const int batch_size = op.signals.column_count;
    SignalStatistics statistics = op.statistics ? *op.statistics : SignalStatistics{};
    float sum = 0;
    for (int row = threadIdx.x; row < batch_size; row += kThreadsPerBlock) {
      const float unigram_log_prob = op.counts ? op.counts.get_batch().unigram_log_prob[row] : 0;
      sum += op.signals(0, row) =
          sum_parts(op.terms, row) - unigram_log_prob - sum_parts(op.prediction, row);
    }
    if (!op.statistics) return;

    const float mean = sum_block(sum) / batch_size;
    float sum_of_squares = 0;
    for (int row = threadIdx.x; row < batch_size; row += kThreadsPerBlock) {
      sum_of_squares += (op.signals(0, row) - mean) * (op.signals(0, row) - mean);
    }
    statistics.update(mean, sum_block(sum_of_squares) / batch_size);
    for (int row = threadIdx.x; row < batch_size; row += kThreadsPerBlock) {
      op.signals(0, row) = (op.signals(0, row) - statistics.mean) * statistics.get_scale();
    }
    if (threadIdx.x == 0) *op.statistics = statistics;
  }
};

}  // namespace

void submit(LaunchPlan& plan, const ComputeLearningSignals& op) {
  ComputeLearningSignals reduced_op = op;
  if (op.signals.column_count > kThreadsPerBlock) {
    // For a large batch, a separate launch reduces the partial sums faster than one block.
    submit(plan, ReducePartialSums{op.terms, op.signals});
    reduced_op.terms = op.signals;
  }
  enqueue_kernel<SignalsBody>(plan, reduced_op, 1);
}

}  // namespace fabia::cuda
