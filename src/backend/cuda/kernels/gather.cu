// Copies rows of a dataset into a batch, and derives their random keys.
#include "backend/cuda/kernels/block.cuh"

namespace fabia::cuda {
namespace {

/// Sixteen threads coalesce the reads of a row, which may be in host memory.
FABIA_DEVICE void copy_row(const std::uint16_t* source, const BitsView& batch, int row) {
  for (int panel = get_thread_column(); panel < batch.panel_count(); panel += kPanelWidth) {
    batch.get_word(panel, row) = source[panel];
  }
}

struct GatherBatchBody {
  FABIA_DEVICE void run(const GatherBatch& op, int block) {
    const int row = block * kPanelWidth + get_thread_row();
    if (row >= op.batch.row_count) return;
    const random::ShuffledIndexSequence sequence(op.seed, op.table.row_count);
    const std::uint64_t position = op.optimizer_state->step * op.batch.row_count + row;
    copy_row(op.get_source_row(sequence, position), op.batch, row);
    for (int sample = get_thread_column(); sample < op.sample_count; sample += kPanelWidth) {
      op.keys[row * op.sample_count + sample] =
          sequence.get_key(position * op.sample_count + sample);
    }
  }
};

struct GatherRowsBody {
  FABIA_DEVICE void run(const GatherRows& op, int block) {
    const int row = block * kPanelWidth + get_thread_row();
    if (row >= op.batch.row_count) return;
    copy_row(op.get_source_row(row), op.batch, row);
    const random::Key key = op.get_row_key(row);
    for (int sample = get_thread_column(); sample < op.sample_count; sample += kPanelWidth) {
      op.keys[row * op.sample_count + sample] =
          random::derive_key(key, op.get_first_sample(row) + sample);
    }
  }
};

}  // namespace

void submit(LaunchPlan&, const IndexBits&) {}  // this backend has no indexes

void submit(LaunchPlan& plan, const GatherBatch& op) {
  enqueue_kernel<GatherBatchBody>(plan, op, ceil_div(op.batch.row_count, kPanelWidth));
}

void submit(LaunchPlan& plan, const GatherRows& op) {
  enqueue_kernel<GatherRowsBody>(plan, op, ceil_div(op.batch.row_count, kPanelWidth));
}

}  // namespace fabia::cuda
