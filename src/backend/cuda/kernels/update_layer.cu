// The weight gradient fused with Adam. The gradient is never written to global memory.
#include "backend/cuda/kernels/product.cuh"

namespace fabia::cuda {
namespace {

using GradientProduct = Product<2, true>;
using WeightTile = Tile<GradientProduct::kRowCount>;

/// A layer with no inputs still has a bias to update.
FABIA_INLINE int get_weight_row_count(const UpdateLayer& op) {
  return math::max(1, op.input.column_count);
}

/// Sets `sums` to a tile of bits.T @ logit_gradients.
FABIA_DEVICE void multiply_columns(GradientProduct& sums, const BitsView& bits,
                                   const MatrixView& logit_gradients, WeightTile tile) {
  sums.compute(
      [&](int row, int chunk, int t) {
        const int input = tile.first_row + row;
        if (input >= bits.column_count) return 0u;
        // One bit of each of four words; the multiplication gathers them.
        const auto words = *reinterpret_cast<const std::uint64_t*>(
            &bits.get_word(input / kPanelWidth, chunk * kPanelWidth + 4 * t));
        const std::uint64_t bit_per_word = words >> input % kPanelWidth & 0x0001000100010001;
        return static_cast<unsigned>(bit_per_word * 0x0001000200040008 >> 48);
      },
      [](int) { return 1.0f; }, logit_gradients, tile.panel);
}

template <bool kHasMissing>
struct UpdateBody {
  FABIA_DEVICE void run(const UpdateLayer& op, int block) {
    __shared__ GradientProduct sums[1 + kHasMissing];
    const WeightTile tile(block, get_weight_row_count(op));
    multiply_columns(sums[0], op.input, op.logit_gradients, tile);
    if (kHasMissing) multiply_columns(sums[kHasMissing], op.missing_mask, op.logit_gradients, tile);

    const float gradient_sum = sums[0].get_weighted_sum();
    FABIA_UNROLL
    for (int offset = 0; offset < GradientProduct::kRowCount; offset += kPanelWidth) {
      const int tile_row = offset + get_thread_row(), row = tile.first_row + tile_row;
      if (row >= op.input.column_count) break;
      const float observed_sum =
          kHasMissing ? gradient_sum - sums[kHasMissing].get_sum(tile_row) : gradient_sum;
      const float gradient =
          sums[0].get_sum(tile_row) - op.center[row] * observed_sum -
          op.prior.compute_penalty_gradient(get_element(op.weights.value, tile.panel, row));
      apply_adam(op.optimizer_state, gradient, op.weights, tile.panel, row, op.min_weight);
    }
    if (tile.first_row + get_thread_row() == 0)
      apply_adam(op.optimizer_state, gradient_sum, op.bias, tile.panel, 0);
  }
};

}  // namespace

void submit(LaunchPlan& plan, const UpdateLayer& op) {
  const auto enqueue_update = op.missing_mask.words
                                  ? enqueue_kernel<UpdateBody<true>, UpdateLayer>
                                  : enqueue_kernel<UpdateBody<false>, UpdateLayer>;
  enqueue_update(
      plan, op,
      WeightTile::count_tiles(get_weight_row_count(op), op.logit_gradients.panel_count()));
}

}  // namespace fabia::cuda
