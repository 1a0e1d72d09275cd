// The part that all layer kernels share: computing a tile of logits.
#pragma once

#include "backend/cuda/kernels/product.cuh"

namespace fabia::cuda {

/// A block's product type, and the number of output rows that it covers.
template <class BlockProduct, int kOutputRowCount = BlockProduct::kRowCount>
struct LayerShape {
  using SharedProduct = BlockProduct;
  static constexpr int kRowCount = kOutputRowCount;
  static constexpr bool kSharesRows = kRowCount > BlockProduct::kRowCount;
};

using FewRows = LayerShape<Product<1, true>>;
using ManyRows = LayerShape<Product<2, false>>;
/// For many samples per input row, whose logits are then computed once.
using RepeatedRows = LayerShape<Product<1, true>, 256>;
inline constexpr int kMinRepeatsToShare = 19;  // so that 256 samples span at most 16 input rows

/// Calls `epilogue(panel, row, logit)` for each element of a block's tile of a layer with
/// `row_count` rows. It is called by whole warps, so `row` may be one past the end.
template <class Shape, class Epilogue>
FABIA_DEVICE void for_each_logit(const Affine& affine, int row_count, int block,
                                 Epilogue epilogue) {
  __shared__ typename Shape::SharedProduct product;
  const Tile<Shape::kRowCount> tile(block, row_count);
  const BitsView& input = affine.input;
  const int repeat_count = row_count / input.row_count;
  const auto get_input_row = [&](int row) { return (tile.first_row + row) / repeat_count; };
  product.compute(
      [&](int row, int chunk, int t) {
        const int input_row = Shape::kSharesRows ? get_input_row(0) + row : get_input_row(row);
        const unsigned word = input.get_word(chunk, math::min(input_row, input.row_count - 1));
        return word >> 4 * t & 15;
      },
      [&](int depth) { return affine.center ? affine.center[depth] : 0.0f; }, affine.weights,
      tile.panel);
  const float centering = product.get_weighted_sum();
  const int end = math::min(Shape::kRowCount, (row_count - tile.first_row + 1) / 2 * 2);
  for (int row = get_thread_row(); row < end; row += kPanelWidth) {
    const int product_row = Shape::kSharesRows ? get_input_row(row) - get_input_row(0) : row;
    const int bias_row = affine.bias.row_count > 1
                             ? get_input_row(row) / (input.row_count / affine.bias.row_count)
                             : 0;
    const float bias = get_element(affine.bias, tile.panel, bias_row);
    epilogue(tile.panel, tile.first_row + row, bias - centering + product.get_sum(product_row));
  }
}

/// Enqueues `Body<Shape>` with the best shape for `row_count`.
template <template <class> class Body, class Operator>
static void enqueue_layer(LaunchPlan& plan, const Operator& op, int row_count) {
  constexpr int kSaturatingRowCount = 2048;
  const auto enqueue_shape = [&]<class Shape>(Shape) {
    const int block_count =
        Tile<Shape::kRowCount>::count_tiles(row_count, op.affine.bias.panel_count());
    enqueue_kernel<Body<Shape>>(plan, op, block_count);
  };
  if (row_count < kSaturatingRowCount) return enqueue_shape(FewRows());
  if constexpr (std::is_same_v<Operator, SampleLayer>) {
    if (row_count / op.affine.input.row_count >= kMinRepeatsToShare)
      return enqueue_shape(RepeatedRows());
  }
  enqueue_shape(ManyRows());
}

}  // namespace fabia::cuda
