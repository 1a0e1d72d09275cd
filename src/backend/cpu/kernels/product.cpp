#include "backend/cpu/kernels/product.hpp"

namespace fabia::cpu::FABIA_ISA {

void multiply_bits(const BitsView& bits, const MatrixView& matrix, const Tile& tile,
                   const PanelRow& bias, Vec* out) {
  const Vec* const panel = get_vectors(matrix, tile.panel);
  if (bits.is_sparse) {
    const ListLayout layout(bits);
    const std::uint32_t* list = nullptr;
    for (int row = 0; row < tile.row_count; ++row) {
      if (row % ListLayout::kBlockRowCount == 0)
        list = layout.get_block(bits.row_index, tile.first_row + row);
      Quad sums = {};
      const std::uint32_t* const end = list + 1 + *list;
      for (++list; list < end; list += kQuadRowCount) {
        __builtin_prefetch(list + 8 * kPanelWidth);
        add_indexed_rows(sums, panel, list);
      }
      FABIA_UNROLL
      for (int part = 0; part < kParts; ++part) {
        out[row * kParts + part] =
            bias[part] + ((sums[part] + sums[kParts + part]) +
                          (sums[2 * kParts + part] + sums[3 * kParts + part]));
      }
    }
    return;
  }
  const int first_quad = tile.first_row / kQuadRowCount;
  const auto store_quad = [&](int quad, const Quad& sums) FABIA_LAMBDA {
    FABIA_UNROLL
    for (int i = 0; i < kQuadVectorCount; ++i)
      out[(quad - first_quad) * kQuadVectorCount + i] = bias[i % kParts] + sums[i];
  };
  multiply_nibbles(bits.row_index, NibbleLayout::for_row_index(bits), panel, first_quad,
                   ceil_div(tile.row_count, kQuadRowCount), out, store_quad);
}

void compute_logits(const Affine& affine, const Tile& tile, Vec* out) {
  // Centering adds the same offset to every row, so the input can remain binary.
  PanelRow offset =
      affine.center ? compute_weighted_sums(affine.center, affine.weights, tile.panel) : PanelRow{};
  const Vec* const bias = get_vectors(affine.bias, tile.panel);
  const bool has_row_bias = affine.bias.row_count > 1;
  for (int part = 0; part < kParts; ++part)
    offset[part] = (has_row_bias ? Vec{} : bias[part]) - offset[part];

  Vec scratch[Tile::kMaxRowCount * kParts];  // `out` may alias the bias
  Vec* const sums = has_row_bias ? scratch : out;
  if (affine.input.column_count > 0) {
    multiply_bits(affine.input, affine.weights, tile, offset, sums);
  } else {
    for (int i = 0; i < tile.row_count * kParts; ++i) sums[i] = offset[i % kParts];
  }
  if (!has_row_bias) return;
  const int repeat_count = affine.input.row_count / affine.bias.row_count;
  for_each_broadcast_row(tile, repeat_count, [&](int row, int bias_row) FABIA_LAMBDA {
    for (int part = 0; part < kParts; ++part)
      out[row * kParts + part] = bias[bias_row * kParts + part] + sums[row * kParts + part];
  });
}

}  // namespace fabia::cpu::FABIA_ISA
