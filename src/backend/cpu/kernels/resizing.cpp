// Copies parameters into a layer of another width.
#include "backend/cpu/kernels/kernels.hpp"
#include "backend/cpu/kernels/simd.hpp"

namespace fabia::cpu::FABIA_ISA {
namespace {

void gather_panel(const GatherSubmatrix& op, int panel) {
  const MatrixView& target = op.target;
  const int zero_row = op.source.row_count;  // the first padding row
  const float* sources[kPanelWidth];
  int strides[kPanelWidth];
  bool is_contiguous = true;  // the columns are one panel of the source, in order
  for (int i = 0; i < kPanelWidth; ++i) {
    const int column = panel * kPanelWidth + i;
    const int source_column = column >= target.column_count ? -1
                              : op.column_indices           ? op.column_indices[column]
                                                            : column;
    sources[i] = source_column < 0 ? &op.source(zero_row, 0) : &op.source(0, source_column);
    strides[i] = source_column < 0 ? 0 : kPanelWidth;
    is_contiguous &=
        source_column >= 0 && source_column % kPanelWidth == i && sources[i] == sources[0] + i;
  }
  for (int row = 0; row < target.row_count; ++row) {
    const int row_index = op.row_indices ? op.row_indices[row] : row;
    const std::ptrdiff_t source_row = row_index < 0 ? zero_row : row_index;
    float* const out = target.get_panel_row(panel, row);
    if (is_contiguous) {
      __builtin_memcpy(out, sources[0] + source_row * kPanelWidth, sizeof(PanelRow));
    } else {
      for (int i = 0; i < kPanelWidth; ++i) out[i] = sources[i][source_row * strides[i]];
    }
  }
}

}  // namespace

void submit(StageRunner& runner, const GatherSubmatrix& op) {
  runner.submit(op.get_access(), op.target.panel_count(),
                8 * count_vectors(op.target.row_count, op.target.column_count),
                [=](int panel) { gather_panel(op, panel); });
}

void submit(StageRunner& runner, const FoldInputs& op) {
  const double cycles = count_vectors(op.weights.row_count, op.bias.column_count);
  runner.submit(op.get_access(), op.bias.panel_count(), cycles, [=](int panel) {
    const PanelRow sums = compute_weighted_sums(op.values, op.weights, panel);
    for (int part = 0; part < kParts; ++part) get_vectors(op.bias, panel)[part] += sums[part];
  });
}

}  // namespace fabia::cpu::FABIA_ISA
