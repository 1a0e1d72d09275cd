// The forward and backward passes of a layer whose inputs are word counts. Both visit only the
// nonzero counts.
#include "backend/cuda/kernels/block.cuh"

namespace fabia::cuda {
namespace {

/// The product of a sparse vector and this thread's column of a panel.
FABIA_DEVICE float multiply_panel(const SparseEntryRange entries, const MatrixView& matrix,
                                  int panel) {
  return multiply_entries(entries, [&](int row) { return get_element(matrix, panel, row); });
}

struct MultiplyCountsBody {
  FABIA_DEVICE void run(const MultiplyCounts& op, int block) {
    const Tile<> tile(block, op.counts.row_count);
    const int row = tile.first_row + get_thread_row();
    if (row >= op.counts.row_count) return;
    const CountBatch& batch = op.counts.get_batch();
    get_element(op.logits, tile.panel, row) =
        get_element(op.bias, tile.panel, 0) +
        compute_input_scale(batch.lengths[row]) *
            multiply_panel(batch.get_row_entries(row), op.weights, tile.panel);
  }
};

struct UpdateFromCountsBody {
  /// A captured grid size cannot depend on the batch, so the blocks stride over its words.
  static __host__ __device__ int get_words_per_pass(const UpdateFromCounts& op) {
    return math::min(op.counts.column_count, 1024);
  }

  FABIA_DEVICE void run(const UpdateFromCounts& op, int block) {
    const Tile<> tile(block, get_words_per_pass(op));
    if (tile.first_row == 0) {
      const float sum = compute_column_sum(op.logit_gradients, tile.panel);
      if (get_thread_row() == 0) apply_adam(op.optimizer_state, sum, op.bias, tile.panel, 0);
    }
    const CountBatch& batch = op.counts.get_batch();
    const int stride = ceil_div(get_words_per_pass(op), kPanelWidth) * kPanelWidth;
    for (int i = tile.first_row + get_thread_row(); i < batch.word_count; i += stride) {
      const int word = batch.words[i];
      const SparseAdamDecay decay = op.decays[word];
      float& value = get_element(op.weights.value, tile.panel, word);
      const float gradient =
          multiply_panel(batch.get_word_entries(i), op.logit_gradients, tile.panel) -
          decay.interval * op.prior.compute_penalty_gradient(value);
      decay.update(op.optimizer_state->adam, gradient, value,
                   get_element(op.weights.first_moment, tile.panel, word),
                   get_element(op.weights.second_moment, tile.panel, word));
    }
  }
};

}  // namespace

void submit(LaunchPlan& plan, const MultiplyCounts& op) {
  enqueue_kernel<MultiplyCountsBody>(
      plan, op, Tile<>::count_tiles(op.counts.row_count, op.logits.panel_count()));
}

void submit(LaunchPlan& plan, const UpdateFromCounts& op) {
  enqueue_kernel<UpdateFromCountsBody>(
      plan, op,
      Tile<>::count_tiles(UpdateFromCountsBody::get_words_per_pass(op),
                          op.logit_gradients.panel_count()));
}

}  // namespace fabia::cuda
